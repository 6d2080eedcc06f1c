#pragma once

#include <string>
#include <vector>

#include "gate/config/starter_config.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {

/// The benchmarks among `files`, going by their text. Nothing is imported.
std::vector<FoundCommand> discover_suites(const fs::path& root, const std::vector<std::string>& files);

}  // namespace kernel_gate
