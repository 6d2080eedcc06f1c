#pragma once

#include "gate/pipeline/request.hpp"
#include "gate/result/calibration.hpp"

namespace kernel_gate {

/// Gates the working tree against itself `runs` times, and as often with head slowed by `injected`.
/// Throws UsageError if no row can be measured.
Calibration calibrate(Request request, int runs, double injected, Progress& progress);

}  // namespace kernel_gate
