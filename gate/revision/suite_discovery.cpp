#include "gate/revision/suite_discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <regex>
#include <set>

#include "gate/revision/discovery.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t longest_head = 600;

bool mentions_any(std::string_view text, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](const char* word) { return mentions(text, word); });
}

/// The text from each `start` on, as far as a function's head or an import may go.
std::vector<std::string> heads_in(const std::string& source, std::string_view start) {
  std::vector<std::string> heads;
  for (auto place = source.find(start); place != std::string::npos; place = source.find(start, place + 1))
    heads.push_back(source.substr(place, longest_head));
  return heads;
}

bool matches_start(const std::string& text, const std::regex& pattern, std::smatch& match) {
  return std::regex_search(text, match, pattern, std::regex_constants::match_continuous);
}

struct Source {
  std::string path;
  std::string text;  ///< With a newline before its first line.
  std::string import_lines = "\n";

  [[nodiscard]] bool is_among_benchmarks() const { return mentions_any(lower_case(path), {"bench", "perf"}); }
  [[nodiscard]] bool times_on_gpu() const { return mentions_any(text, {"do_bench(", "do_bench_cudagraph("}); }
  [[nodiscard]] bool calls_known_timer() const {
    return times_on_gpu() ||
           (mentions(text, "Timer(") && mentions_any(text, {"utils.benchmark", "utils import benchmark"}));
  }
  [[nodiscard]] bool is_test() const {
    const std::string name = fs::path(path).filename();
    return name.starts_with("test_") || name.ends_with("_test.py");
  }

  [[nodiscard]] bool takes_fixture() const {
    static const std::regex test(R"(def test\w*\([^)]*\bbenchmark\b)");
    std::smatch match;
    return std::ranges::any_of(heads_in(text, "def test"),
                               [&](const std::string& head) { return matches_start(head, test, match); });
  }

  [[nodiscard]] bool imports(const Source& other) const {
    const fs::path file = other.path;
    const std::string module = file.stem() == "__init__" ? file.parent_path().filename() : file.stem();
    const bool is_near = !file.has_parent_path() || is_within(path, file.parent_path());
    const std::string dotted = fmt::format("{}.{}", file.parent_path().filename().string(), module);
    return &other != this &&
           (mentions(import_lines, dotted + " import") || mentions(import_lines, "import " + dotted) ||
            ((is_near || file.stem() == "__init__") &&
             (mentions(import_lines, "from " + module + " import") ||
              mentions(import_lines, "." + module + " import") ||
              mentions(import_lines, "\nimport " + module + "\n"))));
  }

  /// Functions that take a function first, and read a clock.
  [[nodiscard]] std::vector<std::string> own_timers() const {
    static const std::regex timer(
        R"(\ndef (\w+)\(\s*(\w+[^,)]*,\s*)?(f|fn|func|function|callable|kernel|op)\b)");
    std::vector<std::string> names;
    for (auto place = text.find("\ndef "); place != std::string::npos;
         place = text.find("\ndef ", place + 1)) {
      const std::string body = text.substr(place, text.find("\ndef ", place + 1) - place);
      const std::string head = body.substr(0, longest_head);
      std::smatch match;
      if (matches_start(head, timer, match) && !mentions_any(body, {"do_bench(", "Timer("}) &&
          mentions_any(body, {"perf_counter", "time.time(", "time.monotonic", "elapsed_time(", "timeit"}))
        names.push_back(match[1]);
    }
    return names;
  }
};

/// One command for each top folder, on the deepest folder that has all its benchmarks.
std::vector<FoundCommand> pytest_commands(const std::vector<Source>& sources) {
  std::map<fs::path, fs::path> targets;
  for (const Source& source : sources) {
    if (!source.takes_fixture()) continue;
    const fs::path file = source.path;
    // pytest collects a file with another name only if that is given.
    const bool stands_alone = !source.is_test() || !file.has_parent_path();
    fs::path& target = targets.emplace(stands_alone ? file : *file.begin(), file).first->second;
    while (!is_within(file, target) || (target == file && !stands_alone)) target = target.parent_path();
  }
  std::vector<FoundCommand> commands;
  for (const auto& [top, target] : targets)
    commands.push_back({fmt::format("pytest {} --benchmark-only", shell_word(target))});
  return commands;
}

/// Empty unless it is, or imports, one of the files that have timers.
std::optional<FoundCommand> command_for(const Source& source, const std::vector<const Source*>& timing) {
  std::optional<FoundCommand> command;
  for (const Source* holder : timing) {
    if (holder != &source && !(source.is_among_benchmarks() && source.imports(*holder))) continue;
    if (!command) command = {"python " + shell_word(source.path)};
    command->needs_gpu = command->needs_gpu || holder->times_on_gpu();
    for (const std::string& name : holder->own_timers()) {
      if (mentions(source.text, name + "("))
        command->timers.push_back(fmt::format("{}:{}", holder->path, name));
    }
  }
  return command;
}

bool is_script(const Source& source, const std::vector<Source>& sources) {
  const bool has_sweep = mentions(source.text, "perf_report");
  if (source.takes_fixture() || (source.is_test() && !has_sweep) || source.path.ends_with("__init__.py"))
    return false;
  return mentions(source.text, "__main__") ||
         ((source.is_among_benchmarks() || has_sweep) &&
          std::ranges::none_of(sources, [&](const Source& other) { return other.imports(source); }));
}

}  // namespace

std::vector<FoundCommand> discover_suites(const fs::path& root, const std::vector<std::string>& files) {
  std::vector<Source> sources;
  for (const std::string& file : std::set(files.begin(), files.end())) {
    if (!file.ends_with(".py")) continue;
    Source source{file, read_source(root / file)};
    if (!source.is_among_benchmarks() && !mentions(source.text, "bench")) continue;
    for (const std::string& line : split(source.text, '\n')) {
      if (mentions(line, "import ")) source.import_lines.append(trim(line)).append("\n");
    }
    sources.push_back(std::move(source));
  }
  std::vector<const Source*> timing;
  for (const Source& source : sources) {
    if (source.calls_known_timer() || (source.is_among_benchmarks() && !source.own_timers().empty()))
      timing.push_back(&source);
  }

  std::vector<FoundCommand> found = pytest_commands(sources);
  for (const Source& source : sources) {
    if (auto command = command_for(source, timing); command && is_script(source, sources))
      found.push_back(std::move(*command));
  }
  return found;
}

}  // namespace kernel_gate
