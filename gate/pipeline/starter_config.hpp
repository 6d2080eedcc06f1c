#pragma once

#include <string>
#include <vector>

namespace kernel_gate {

/// A commented .kernel-gate.yml for these workloads. `has_build_script`: the root has a setup.py or
/// CMakeLists.txt.
std::string starter_config(const std::vector<std::string>& workloads, bool has_build_script);

}  // namespace kernel_gate
