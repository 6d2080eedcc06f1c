#pragma once

#include "gate/cli/command_line.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {

/// `optimize` on a folder of problems: one job for each, and their score.
ExitCode optimize_problems(const Arguments& arguments, const fs::path& folder);

}  // namespace kernel_gate
