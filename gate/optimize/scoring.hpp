#pragma once

#include "gate/result/score.hpp"
#include "gate/workflows/run.hpp"

namespace kernel_gate::optimize {

/// Verifies each sample in `folders.head` against its problem in `folders.base`. If it is interrupted, a call
/// with the same `flags` keeps the results of the files that have not changed.
Score score_samples(const Request& request, const Sides<std::string>& folders, const std::string& flags,
                    Executor& executor, Progress& progress);

}  // namespace kernel_gate::optimize
