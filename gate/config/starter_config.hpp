#pragma once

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

/// A workflow that gates pull requests. `install` is a command that installs what the workloads import.
std::string starter_workflow(const std::string& install);

}  // namespace kernel_gate
