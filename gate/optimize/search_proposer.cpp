// The proposers that need no model.
#include <fmt/format.h>

#include <algorithm>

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

class CompileSearch final : public Proposer {
 public:
  CompileSearch(std::vector<std::string> lines, std::size_t header)
      : lines_(std::move(lines)), header_(header) {}

  Proposal propose(const Optimization& job, int /*round*/, const Allowance& /*allowance*/) override {
    // With CUDA graphs, a call would overwrite the result of the one before.
    for (const char* decorator : {"@torch.compile(dynamic=False)",
                                  R"(@torch.compile(dynamic=False, mode="max-autotune-no-cudagraphs"))"}) {
      if (std::ranges::count(job.candidates, decorator, &Candidate::idea) > 0) continue;
      std::vector<std::string> lines = lines_;
      std::string& header = lines[header_];
      header = fmt::format("{}{}\n{}", header.substr(0, header.find("def ")), decorator, header);
      return {.idea = decorator, .source = join_lines(lines)};
    }
    throw Exhausted(
        "Every compile option was tried. Declare parameters with [TUNE], or use a model, for more.");
  }

 private:
  std::vector<std::string> lines_;
  std::size_t header_;
};

double seconds_within(const Definition& definition, const std::string& file, const ProfileRun* run) {
  double seconds = 0;
  for (const Profile& profile : run != nullptr ? std::span(run->profiles) : std::span<const Profile>()) {
    for (const ProfiledOp& entry : profile.ops) {
      const auto line = static_cast<std::size_t>(entry.op.source.line);
      if (entry.op.source.file == file && definition.first < line && line <= definition.end)
        seconds += entry.op.seconds;
    }
  }
  return seconds;
}

/// The header of the function, or of the module's `forward`, that has the most time and may be changed.
std::optional<std::size_t> function_to_compile(const std::vector<std::string>& lines, const std::string& file,
                                               const ProfileRun* run) {
  const std::vector<Block> blocks = find_blocks(lines, evolve, file);
  std::optional<std::size_t> chosen;
  double most = 0;
  for (const Definition& each : outline_python(lines)) {
    std::size_t header = each.header;
    const std::string_view start = lines[header].starts_with("class ") ? "def forward(" : "def ";
    while (header < each.end && !trim(lines[header]).starts_with(start)) ++header;
    const auto holds = [&](const Block& block) { return block.start < header && header < block.end; };
    const bool is_free = header < each.end && each.first == each.header &&
                         (blocks.empty() || std::ranges::any_of(blocks, holds));
    if (const double seconds = seconds_within(each, file, run); is_free && seconds > most)
      std::tie(chosen, most) = std::pair(header, seconds);
  }
  return chosen;
}

}  // namespace

std::unique_ptr<Proposer> search_proposer(Subject& subject, Progress& progress) {
  const std::string file = subject.rewritable().name;
  const std::string source = plain_source(subject.original());
  if (auto parameters = find_parameters(source, file); !parameters.empty())
    return std::make_unique<ParameterSearch>(source, std::move(parameters));
  const std::vector<std::string> lines = lines_of(source);
  const bool has_torch = std::ranges::any_of(
      lines, [](const std::string& line) { return trim(line.substr(0, line.find('#'))) == "import torch"; });
  if (const auto header =
          has_torch ? function_to_compile(lines, file, subject.profile(progress)) : std::nullopt)
    return std::make_unique<CompileSearch>(lines, *header);
  throw UsageError(
      fmt::format("Without a model, there is nothing to search in {}. Declare a parameter, as in `BLOCK = 16 "
                  " # [TUNE] 16, 64, 256`; "
                  "or set ANTHROPIC_API_KEY; or pass --base-url or --command.",
                  file));
}

}  // namespace kernel_gate::optimize
