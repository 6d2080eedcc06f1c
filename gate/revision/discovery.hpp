#pragma once

#include <string>
#include <vector>

#include "gate/system/files.hpp"

namespace kernel_gate {

/// The start of a Python file, with a newline before its first line and no byte order mark.
std::string read_source(const fs::path& file);

/// The Python files among `files` that define both `make_inputs` and `run` at their top level, sorted.
/// If there are none, KernelBench's problem files. Nothing is imported.
std::vector<std::string> discover_workloads(const fs::path& root, const std::vector<std::string>& files);

/// Whether a discovered file is KernelBench's, which takes no batch size.
bool sets_own_sizes(const fs::path& file);

/// The line on which a workload defines `run`; 1 if that cannot be told.
int line_of_run(const fs::path& file);

}  // namespace kernel_gate
