#pragma once

#include <string>

#include "gate/result/report.hpp"

namespace kernel_gate {

/// A test case for each row: a failure if it fails the gate, and skipped if it got no verdict on its speed.
/// If the gate fails for another reason, one more case says so.
std::string render_junit(const Report& report);

}  // namespace kernel_gate
