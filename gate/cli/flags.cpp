#include "gate/cli/flags.hpp"

#include <charconv>

#include "gate/cli/console.hpp"
#include "gate/config/config_reader.hpp"
#include "gate/result/report_json.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/files.hpp"
#include "reporters/markdown.hpp"

namespace kernel_gate {
namespace {

constexpr std::array flags_that_are_keys{"--base",        "--runtimes",    "--dtypes",      "--batch-sizes",
                                         "--threads",     "--device",      "--python",      "--base-python",
                                         "--head-python", "--budget",      "--timeout",     "--harness",
                                         "--band",        "--block-above", "--probability", "--strict"};
constexpr std::string_view standard_output = "-";

Node as_node(const std::string& flag, const std::vector<std::string>& values) {
  Node node{.kind = Node::Kind::scalar, .where = flag, .key = flag.substr(2), .text = values.front()};
  for (std::size_t index = 1; index < values.size(); ++index) node.text += "," + values[index];
  // The configuration's paths start at the root, and a flag's where the user is.
  if (flag.ends_with("python") && node.text.find('/') != std::string::npos && entry_exists(node.text))
    node.text = fs::absolute(node.text);
  return node;
}

std::uint32_t read_seed(const std::string& text) {
  std::uint32_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || end != text.data() + text.size())
    throw UsageError("--seed: give a whole number from 0 to 4294967295.");
  return seed;
}

}  // namespace

std::vector<Option> setup_options() {
  return {{"--config", "FILE", "Configuration (default: .kernel-gate.yml in the root)"},
          {"--python", "EXE", "Interpreter with PyTorch (default: the active environment, .venv, python3)"}};
}

std::vector<Option> policy_options() {
  return {
      {"--band", "2%", "Changes within this count as equivalent"},
      {"--block-above", "5%", "A smaller slowdown only warns (default: the band)"},
      {"--probability", "0.95", "How sure a verdict must be"},
      {"--strict", "", "Also fail on inconclusive, incomparable and removed rows, and without a needed GPU"}};
}

std::vector<Option> output_options() {
  return {{"--json", "FILE", "Write the result as JSON; - for standard output"},
          {"--markdown", "FILE", "Write the report as Markdown; - for standard output"}};
}

std::vector<Option> concatenate(const std::vector<std::vector<Option>>& groups) {
  std::vector<Option> options;
  for (const auto& group : groups) options.insert(options.end(), group.begin(), group.end());
  return options;
}

Request read_request(const Arguments& arguments) {
  Node keys{.kind = Node::Kind::map};
  for (const char* flag : flags_that_are_keys) {
    if (const auto values = arguments.all(flag); !values.empty())
      keys.children.push_back(as_node(flag, values));
  }
  Request request;
  request.directory = fs::current_path();
  request.flags = read_config(keys);
  if (const auto head = arguments.one("--head")) request.flags.refs.head = {*head, "--head"};
  for (const std::string& path : arguments.all("--workload"))
    request.flags.workloads.push_back({.path = {path, "--workload"}});
  request.config_file = arguments.one("--config");
  request.filter = arguments.one("--filter").value_or("");
  if (const auto seed = arguments.one("--seed")) request.seed = read_seed(*seed);
  return request;
}

void require_writable_outputs(const Arguments& arguments) {
  if (arguments.one("--json") && arguments.one("--json") == arguments.one("--markdown")) {
    throw UsageError("--json and --markdown name the same place. Give each its own.");
  }
  for (const Option& option : output_options()) {
    if (const auto file = arguments.one(option.name); file && *file != standard_output)
      require_writable(*file);
  }
}

ExitCode deliver(const Report& report, const Arguments& arguments) {
  // The table comes first, so that a file that cannot be written does not lose the verdict.
  const bool output_is_taken =
      arguments.one("--json") == standard_output || arguments.one("--markdown") == standard_output;
  print_report(report, output_is_taken ? stderr : stdout);
  for (const auto& [flag, render] :
       {std::pair{"--json", &write_report_json}, std::pair{"--markdown", &render_markdown}}) {
    const auto file = arguments.one(flag);
    if (file == standard_output) {
      print(stdout, render(report));
    } else if (file) {
      write_output_file(*file, render(report));
    }
  }
  return report.outcome == Outcome::fail ? ExitCode::gate_failed : ExitCode::passed;
}

}  // namespace kernel_gate
