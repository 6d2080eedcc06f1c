#include "gate/optimize/foundry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "gate/audit/scan.hpp"
#include "gate/config/scalars.hpp"
#include "gate/config/yaml.hpp"
#include "gate/result/optimization.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/json.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

// KernelFoundry's defaults.
constexpr double build_seconds = 200;
constexpr double test_seconds = 300;

constexpr std::uintmax_t largest_task_bytes = std::uintmax_t{1} << 30U;
constexpr const char* workload_name = "kernel_gate_task.py";

const Node* child_of(const Node* map, std::string_view key) {
  if (map == nullptr) return nullptr;
  const auto found = std::ranges::find(map->children, key, &Node::key);
  return found == map->children.end() || found->kind == Node::Kind::empty ? nullptr : &*found;
}

/// 0 only validates there, and more than our limit is not the user's mistake.
std::optional<int> read_up_to(const Node* node, int most) {
  if (node == nullptr || node->scalar("3") == "0") return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>(read_count(*node, INT32_MAX), most));
}

/// Earlier builds would be imported in the place of a candidate's.
bool is_left_over(const std::string& name) {
  const fs::path path = name;
  return path.extension() == ".so" || std::ranges::any_of(path, [](const fs::path& part) {
           return part == "__pycache__" || part == "runs" || part.native().starts_with('.');
         });
}

/// It names the sources, so that the scan finds them.
std::string workload_text(const TaskConfig& config, const std::vector<std::string>& sources,
                          bool uses_reference) {
  return fmt::format(
      "# {}\nfrom kernel_gate_shim.foundry import Task\n\n"
      "task = Task(__file__, {}, {}, {})\nmake_inputs, run = task.make_inputs, task.run\n"
      "FIXED = 'shape', 'strides'\n",
      replace_all(replace_all(fmt::format("{}", fmt::join(sources, " ")), "\n", " "), "\r", " "),
      uses_reference ? "True" : "False", dump_json(config.build_arguments),
      dump_json(config.runtime_arguments));
}

}  // namespace

bool looks_like_task(const fs::path& folder) {
  return entry_exists(folder / "task.py") || entry_exists(folder / "config.yaml");
}

TaskConfig read_task_config(const fs::path& folder) {
  const fs::path file = folder / (entry_exists(folder / "config.yaml") ? "config.yaml" : "config.yml");
  if (!entry_exists(file) || !entry_exists(folder / "task.py")) {
    throw UsageError(
        fmt::format("{} is a folder, but no KernelFoundry task: that has config.yaml and task.py. Name a "
                    "workload's file.",
                    folder.string()));
  }
  const Node root = parse_yaml(read_input_file(file, largest_config_bytes), file.filename());
  const auto seconds = [&](std::string_view key, double usual) {
    const Node* node = child_of(&root, key);
    return node == nullptr ? usual : read_duration(*node);
  };
  TaskConfig config{
      .rounds = read_up_to(child_of(&root, "max_iters"), most_rounds),
      .candidates_a_round = read_up_to(child_of(&root, "branches_per_iteration"), most_candidates_a_round),
      .timeout_seconds = seconds("build_timeout", build_seconds) + seconds("test_timeout", test_seconds)};
  if (const Node* language = child_of(&root, "language")) {
    config.language = lower_case(language->scalar("CUDA"));
    if (config.language == "sycl")
      language->refuse("SYCL needs an Intel GPU, and kernel-gate measures NVIDIA's and CPUs.");
  }
  const Node* parameters = child_of(&root, "hyperparameters");
  if (const Node* build = child_of(parameters, "buildtime")) config.build_arguments = read_arguments(*build);
  if (const Node* runtime = child_of(parameters, "runtime"))
    config.runtime_arguments = read_arguments(*runtime);
  return config;
}

StagedTask stage_task(const fs::path& folder, const fs::path& scratch, Request request) {
  const TaskConfig config = read_task_config(folder);
  std::vector<std::string> names = list_files(folder);
  std::erase_if(names, [&](const std::string& name) {
    return is_left_over(name) || !fs::is_regular_file(folder / name);
  });
  std::uintmax_t bytes = 0;
  for (const std::string& name : names) bytes += fs::file_size(folder / name);
  if (bytes > largest_task_bytes)
    throw UsageError(fmt::format("A task may have {}. Move the rest out of its folder.",
                                 format_bytes(largest_task_bytes)));
  for (const std::string& name : names) copy_entry(fs::canonical(folder / name), scratch / "task" / name);

  std::erase_if(names, [](const std::string& name) { return !is_source_file(name); });
  auto& timeout = request.flags.scope.settings.timeout;
  timeout = timeout.value_or(config.timeout_seconds);
  StagedTask task{std::move(request), scratch / "task" / workload_name, scratch / workload_name};
  write_file(task.workload, workload_text(config, names, true));
  write_file(task.kernels_workload, workload_text(config, names, false));
  return task;
}

bool is_task_source(const fs::path& file) {
  static const std::set<std::string> others{".cl", ".hh", ".hxx", ".inl", ".md", ".txt", ".sh", ".cmake"};
  return is_source_file(file) || others.contains(file.extension());
}

}  // namespace kernel_gate::optimize
