#pragma once

#include <string>

#include "gate/result/report.hpp"

namespace kernel_gate {

/// The answer in the first line, then what needs action, and the rest folded.
std::string render_markdown(const Report& report);

}  // namespace kernel_gate
