#pragma once

#include <string>
#include <vector>

#include "gate/judge/merge.hpp"

// Both throw UsageError for whatever is not a whole result.
namespace kernel_gate {

Report read_result(const std::string& file);

/// A folder stands for the .json files anywhere in it, as after downloading artifacts. Never empty.
std::vector<SavedReport> read_results(const std::vector<std::string>& paths, std::size_t most_files);

}  // namespace kernel_gate
