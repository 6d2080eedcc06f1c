// The proposers that need no model.
#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/code_text.hpp"
#include "gate/optimize/markers.hpp"
#include "gate/optimize/next_setting.hpp"
#include "gate/optimize/proposer.hpp"
#include "gate/optimize/python_outline.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

class ParameterSearch final : public Proposer {
 public:
  ParameterSearch(std::string source, std::vector<Parameter> parameters)
      : source_(std::move(source)), parameters_(std::move(parameters)) {}

  Proposal propose(const Optimization& job, int round, const Allowance& /*allowance*/) override {
    Setting own;
    for (const Parameter& parameter : parameters_) own.push_back(parameter.own);
    std::vector<Trial> trials{{own, 1.0}};
    for (const Candidate& each : job.candidates) {
      if (const auto setting = setting_of(each.idea))
        trials.push_back({*setting, each.speedup ? std::optional(each.speedup->median) : std::nullopt});
    }
    const std::vector<const Candidate*> kept = job.kept();
    const bool is_lost = kept.empty() && job.candidates.size() % 2 == 0;
    const Step step = round == 1 || is_lost ? Step::explore : Step::refine;
    const auto setting = next_setting(parameters_, trials, step);
    if (!setting) throw Exhausted("Every setting was tried.");
    return {.parent = step == Step::refine && !kept.empty() ? kept.front()->number : 0,
            .idea = describe_setting(parameters_, *setting),
            .source = apply_setting(source_, parameters_, *setting)};
  }

 private:
  /// The reverse of `describe_setting`.
  [[nodiscard]] std::optional<Setting> setting_of(const std::string& idea) const {
    const std::string whole = idea + ", ";
    std::string_view rest = whole;
    Setting setting;
    for (const Parameter& parameter : parameters_) {
      const auto part = [&](const std::string& value) {
        return fmt::format("{}={}, ", parameter.name, value);
      };
      const auto value = std::ranges::find_if(
          parameter.values, [&](const std::string& each) { return rest.starts_with(part(each)); });
      if (value == parameter.values.end()) return std::nullopt;
      rest.remove_prefix(part(*value).size());
      setting.push_back(static_cast<std::size_t>(value - parameter.values.begin()));
    }
    return setting;
  }

  std::string source_;
  std::vector<Parameter> parameters_;
};

/// Where a decorator goes, and `import torch` if the file lacks it.
struct CompileSite {
  std::size_t header = 0;
  std::optional<std::size_t> import;
};

class CompileSearch final : public Proposer {
 public:
  CompileSearch(std::vector<std::string> lines, CompileSite site) : lines_(std::move(lines)), site_(site) {}

  Proposal propose(const Optimization& job, int /*round*/, const Allowance& /*allowance*/) override {
    // With CUDA graphs, a call would overwrite the result of the one before.
    for (const char* decorator : {"@torch.compile(dynamic=False)",
                                  R"(@torch.compile(dynamic=False, mode="max-autotune-no-cudagraphs"))"}) {
      if (std::ranges::count(job.candidates, decorator, &Candidate::idea) > 0) continue;
      std::vector<std::string> lines = lines_;
      const auto put_above = [&](std::size_t index, std::string_view text) {
        lines[index].insert(0, fmt::format("{}{}\n", indentation_of(lines[index]), text));
      };
      put_above(site_.header, decorator);
      if (site_.import) put_above(*site_.import, "import torch");
      return {.idea = decorator, .source = join_lines(lines)};
    }
    throw Exhausted(
        "Every compile option was tried. Declare parameters with [TUNE], or use a model, for more.");
  }

 private:
  std::vector<std::string> lines_;
  CompileSite site_;
};

double seconds_within(const Statement& definition, const std::string& file, const ProfileRun& run) {
  double seconds = 0;
  for (const Profile& profile : run.profiles) {
    for (const ProfiledOp& entry : profile.ops) {
      const auto line = static_cast<std::size_t>(entry.op.source.line);
      if (entry.op.source.file == file && definition.first < line && line <= definition.end)
        seconds += entry.op.seconds;
    }
  }
  return seconds;
}

/// At the function, or the module's `forward`, that has the most time and may be changed.
std::optional<CompileSite> find_compile_site(const std::vector<std::string>& lines, Subject& subject,
                                             Progress& progress) {
  const std::string file = subject.rewritable().name;
  const std::vector<Statement> statements = outline_python(lines);
  const auto import = std::ranges::find_if(statements, [](const Statement& each) {
    return each.name.starts_with("import torch") || each.name.starts_with("from torch");
  });
  const ProfileRun* run = import == statements.end() ? nullptr : subject.profile(progress);
  if (run == nullptr) return std::nullopt;
  const std::vector<bool> is_free = changeable_lines(lines, file);
  std::optional<CompileSite> site;
  double most = 0;
  for (const Statement& each : statements) {
    std::size_t header = each.header;
    while (header < each.end && each.kind == Statement::Kind::type &&
           !trim(lines[header]).starts_with("def forward("))
      ++header;
    const double seconds = seconds_within(each, file, *run);
    if (!each.is_definition() || header == each.end || each.first != each.header || !is_free[header] ||
        seconds <= most)
      continue;
    site = {header};
    most = seconds;
  }
  if (site && std::ranges::count(statements, "import torch", &Statement::name) == 0)
    site->import = is_free[import->first] ? import->first : site->header;
  return site;
}

}  // namespace

std::unique_ptr<Proposer> search_proposer(Subject& subject, Progress& progress) {
  const std::string file = subject.rewritable().name;
  const std::string source = plain_source(subject.original());
  if (auto parameters = find_parameters(source, file); !parameters.empty())
    return std::make_unique<ParameterSearch>(source, std::move(parameters));
  const std::vector<std::string> lines = lines_of(source);
  if (const auto site = find_compile_site(lines, subject, progress))
    return std::make_unique<CompileSearch>(lines, *site);
  throw UsageError(
      fmt::format("Without a model, there is nothing to search in {}. Declare a parameter, as in `BLOCK = 16 "
                  " # [TUNE] 16, 64, 256`; "
                  "or set ANTHROPIC_API_KEY; or pass --base-url or --command.",
                  file));
}

}  // namespace kernel_gate::optimize
