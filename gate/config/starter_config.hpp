#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace kernel_gate {

/// One that runs benchmarks which the repository has already.
struct FoundCommand {
  std::string text;
  bool needs_gpu = false;
  std::vector<std::string> timers;  ///< Its own.
};

/// A commented .kernel-gate.yml for these workloads. `has_build_script`: the root has a setup.py or
/// CMakeLists.txt.
std::string starter_config(const std::vector<std::string>& workloads,
                           const std::vector<FoundCommand>& commands, bool has_build_script,
                           bool takes_batch_sizes);

/// The same for one workload, with these lines of settings.
std::string starter_config(const std::string& workload, const std::vector<std::string>& lines,
                           bool has_build_script);

inline constexpr const char* workflow_path = ".github/workflows/kernel-gate.yml";

/// A command that installs what the workloads import. `read` gives a file of the repository, if it has it.
std::string install_command(const std::function<std::optional<std::string>(const std::string&)>& read);

struct StarterDashboard {
  std::string url;
  std::string branch;  ///< Whose pushes make its history.
};

/// A workflow that gates pull requests.
std::string starter_workflow(const std::string& install,
                             const std::optional<StarterDashboard>& dashboard = {});

}  // namespace kernel_gate
