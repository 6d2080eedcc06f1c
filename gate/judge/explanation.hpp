#pragma once

#include <string>

#include "gate/result/report.hpp"

namespace kernel_gate {

/// What happened to a judged row and what to do about it, in sentences; empty if there is nothing to say.
/// Names are between backticks.
std::string explain(const Row& row, const Report& report);

}  // namespace kernel_gate
