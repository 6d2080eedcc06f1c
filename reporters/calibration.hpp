#pragma once

#include <string>

#include "gate/result/calibration.hpp"

namespace kernel_gate {

/// A table of the rows, the totals, and settings to paste if the present ones do not suit the machine.
std::string render_calibration(const Calibration& calibration);

}  // namespace kernel_gate
