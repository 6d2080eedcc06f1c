#include "gate/cli/flags.hpp"

#include <fmt/format.h>

#include <charconv>

#include "gate/config/config_reader.hpp"
#include "gate/config/runtimes.hpp"
#include "gate/config/scalars.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/requirements.hpp"
#include "gate/system/files.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::array flags_that_are_keys{
    "--base",        "--runtimes",    "--dtypes",      "--batch-sizes", "--threads",  "--device",
    "--python",      "--base-python", "--head-python", "--budget",      "--timeout",  "--harness",
    "--band",        "--block-above", "--probability", "--strict",      "--parallel", "--memory",
    "--memory-band", "--explain",     "--min-pairs",   "--long-run",    "--timers",   "--time-all"};

void read_shard(const Arguments& arguments, Request& request) {
  if (const auto shard = arguments.one("--shard")) {
    request.shard = Shard::parse(*shard);
    if (!request.shard)
      throw UsageError(
          fmt::format("--shard: write I/N, as in 1/3, with I from 1 to N, and N at most {}.", most_shards));
  }
  const auto gpu_shards = arguments.all("--gpu-shards");
  if (gpu_shards.empty()) return;
  request.gpu_shards = static_cast<int>(read_count(as_node("--gpu-shards", gpu_shards), most_shards));
  if (!request.shard || request.gpu_shards >= request.shard->count)
    throw UsageError(
        "--gpu-shards: it must be below the N of --shard I/N. Leave it out if every shard has a GPU.");
}

void read_runner_names(const Arguments& arguments, Request& request) {
  for (const std::string& value : arguments.all("--on")) {
    const Node typed = as_node("--on", {value});
    for (const Node& word : trim(value).starts_with('{') ? std::vector{typed} : typed.words("ssh://gpu-box"))
      request.runners.push_back(trim(word.text));
  }
  const auto nodes = arguments.all("--nodes");
  if (nodes.empty()) return;
  if (request.runners.empty()) throw UsageError("--nodes: it belongs to a runner. Add --on.");
  request.nodes = static_cast<int>(read_count(as_node("--nodes", nodes), most_nodes));
}

void read_suite(const Arguments& arguments, Config& flags) {
  for (const char* flag : {"--workload", "--runtimes", "--dtypes", "--batch-sizes"}) {
    if (arguments.one(flag))
      throw UsageError(fmt::format(
          "{}: a command has its own files and sweep. Choose among its rows with --filter.", flag));
  }
  const std::string where = "The command";
  TypedCommand typed = read_command(arguments.command.value(), {.where = where});
  if (!typed.python.empty() && !flags.python) flags.python = {fs::absolute(typed.python), where};
  flags.workloads = {{.path = {typed.target, where}, .suite = std::move(typed.suite)}};
}

}  // namespace

Node as_node(const std::string& flag, const std::vector<std::string>& values) {
  Node node{.kind = Node::Kind::scalar, .where = flag, .key = flag.substr(2), .text = values.front()};
  for (std::size_t index = 1; index < values.size(); ++index) node.text += "," + values[index];
  // The configuration's paths start at the root, and a flag's where the user is.
  if (flag.ends_with("python") && node.text.find('/') != std::string::npos && entry_exists(node.text))
    node.text = fs::absolute(node.text);
  return node;
}

std::uint64_t read_seed(const std::string& flag, const std::string& text, std::uint64_t largest) {
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || end != text.data() + text.size() || seed > largest)
    throw UsageError(fmt::format("{}: give a whole number from 0 to {}.", flag, largest));
  return seed;
}

Option seed_option() {
  return {"--seed", "N", "Seed for inputs and order (default: random; it is in the result)"};
}

std::vector<Option> matrix_options() {
  return {
      {"--workload", "FILE", "A workload; repeat for more (default: those configured, else those found)",
       true},
      {"--runtimes", "A,B", fmt::format("{} (default: by the file)", fmt::join(runtime_names(), ", ")), true},
      {"--dtypes", "A,B", "float32 (default), float16, bfloat16, float64", true},
      {"--batch-sizes", "1,8", "Default: 1", true},
      {"--threads", "1,4", "CPU threads (default: 1)", true},
      {"--device", "auto|cpu|cuda", "Default: auto, a GPU if there is one"},
      {"--timers", "A,B", "A benchmark's own timing functions, as in benchmarks.utils.time_kernel", true},
      {"--filter", "TEXT", "Only the rows whose key contains this"}};
}

std::vector<Option> limit_options() {
  return {{"--budget", "60s", "Limit on sampling for the whole run (default: grows with the matrix)"},
          {"--parallel", "2", "The most pairs of processes timed at once, each on a core of its own"},
          {"--min-pairs", "22", "The fewest pairs of processes that a pass needs"},
          {"--long-run", "1s", "How long each side makes consecutive calls in a row's first pair"},
          timeout_option()};
}

Option timeout_option() {
  return {"--timeout", "120s", "Limit on one step of a workload: import, inputs, a call"};
}

std::vector<Option> setup_options() {
  return {{"--config", "FILE", "Configuration (default: .kernel-gate.yml in the root)"},
          {"--python", "EXE", "Interpreter with PyTorch (default: the active environment, .venv, python3)"},
          {"--on", "RUNNER", "Run on ssh://HOST, slurm, slurm://LOGIN-NODE or a configured runner", true},
          {"--nodes", "4", "The most jobs or hosts that the rows are spread over"}};
}

std::vector<Option> policy_options() {
  return {{"--band", "2%", "Changes within this count as equivalent"},
          {"--block-above", "5%", "A smaller slowdown only warns (default: the band)"},
          {"--probability", "0.95", "How sure a verdict must be"},
          {"--strict", "", "Also fail on rows that are not proven, and without a needed GPU"}};
}

std::vector<Option> memory_options() {
  return {{"--memory", "warn|fail|ignore", "What a higher peak of memory does (default: warn)"},
          {"--memory-band", "10%", "How much the peak may grow"}};
}

std::vector<Option> concatenate(const std::vector<std::vector<Option>>& groups) {
  std::vector<Option> options;
  for (const auto& group : groups) options.insert(options.end(), group.begin(), group.end());
  return options;
}

std::vector<std::string> as_typed(const Arguments& arguments, const std::vector<Option>& options) {
  std::vector<std::string> words;
  for (const Option& option : options) {
    for (const std::string& value : arguments.all(option.name))
      words.push_back(option.value_name.empty() ? option.name : option.name + "=" + value);
  }
  return words;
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
  if (arguments.command) read_suite(arguments, request.flags);
  for (const Side side : both_sides) {
    const std::string flag = fmt::format("--{}-with", name_of(side));
    for (const std::string& text : arguments.all(flag)) {
      if (!read_requirement(text))
        throw UsageError(
            fmt::format("{}: '{}' is not a requirement. Write it as in 'torch==2.5.1'.", flag, text));
      request.packages[side].push_back(text);
    }
  }
  request.config_file = arguments.one("--config");
  request.filter = arguments.one("--filter").value_or("");
  if (const auto seed = arguments.one("--seed"))
    request.seed = static_cast<std::uint32_t>(read_seed("--seed", *seed, UINT32_MAX));
  request.enforce_base = arguments.one("--enforce-base").has_value();
  read_shard(arguments, request);
  read_runner_names(arguments, request);
  return request;
}

Request read_request_for_one_machine(const Arguments& arguments) {
  Request request = read_request(arguments);
  if (request.runners.size() > 1)
    throw UsageError(
        "--on: this command compares its own results, so it takes one runner. Run it once for each.");
  return request;
}

}  // namespace kernel_gate
