#pragma once

#include "gate/result/report.hpp"

namespace kernel_gate {

/// Fills in every judged field from the samples and the settings. Judging twice changes nothing.
void judge(Report& report);

}  // namespace kernel_gate
