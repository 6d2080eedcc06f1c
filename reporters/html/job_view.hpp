#pragma once

#include "gate/result/optimization.hpp"

namespace kernel_gate::html {

/// The answer, the progress, the lineage, each candidate's diff, and the winner's verification.
std::string job_view(const Optimization& job);

}  // namespace kernel_gate::html
