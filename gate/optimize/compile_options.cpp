#include "gate/optimize/compile_options.hpp"

#include <algorithm>

#include "gate/optimize/code_text.hpp"
#include "gate/optimize/markers.hpp"
#include "gate/optimize/python_outline.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

using Lines = std::vector<std::string>;

// With CUDA graphs, a call would overwrite the result of the one before.
constexpr std::array decorators{"@torch.compile(dynamic=False)",
                                R"(@torch.compile(dynamic=False, mode="max-autotune-no-cudagraphs"))"};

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

/// Empty for one that has a decorator already.
std::optional<std::size_t> header_to_decorate(const Statement& statement, const Lines& lines) {
  std::size_t header = statement.header;
  while (statement.kind == Statement::Kind::type && header < statement.end &&
         !trim(lines[header]).starts_with("def forward("))
    ++header;
  const bool is_bare = statement.is_definition() && header < statement.end &&
                       (header == 0 || !trim(lines[header - 1]).starts_with('@'));
  return is_bare ? std::optional(header) : std::nullopt;
}

void put_above(std::string& line, const std::string& text) {
  line.insert(0, indentation_of(line) + text + '\n');
}

}  // namespace

std::vector<CompiledVariant> compiled_variants(const std::string& source, const std::string& file,
                                               const ProfileRun& run) {
  const Lines lines = lines_of(source);
  const std::vector<Statement> statements = outline_python(lines);
  const std::vector<bool> is_free = changeable_lines(lines, file);
  std::size_t chosen = 0;
  double most = 0;
  for (const Statement& each : statements) {
    const auto header = header_to_decorate(each, lines);
    if (!header || !is_free[*header] || seconds_within(each, file, run) <= most) continue;
    chosen = *header;
    most = seconds_within(each, file, run);
  }
  const auto import = std::ranges::find_if(statements, [](const Statement& each) {
    return each.name.starts_with("import torch") || each.name.starts_with("from torch");
  });
  if (most == 0 || import == statements.end()) return {};

  std::vector<CompiledVariant> variants;
  for (const char* decorator : decorators) {
    Lines changed = lines;
    put_above(changed[chosen], decorator);
    if (std::ranges::count(statements, "import torch", &Statement::name) == 0)
      put_above(changed[is_free[import->first] ? import->first : chosen], "import torch");
    variants.push_back({decorator, join_lines(changed)});
  }
  return variants;
}

}  // namespace kernel_gate::optimize
