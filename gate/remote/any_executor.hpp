#pragma once

#include "gate/execute/executor.hpp"

namespace kernel_gate {

/// Runs each task on its runners, or here if it names none.
Executor& any_executor();

/// Side by side on their runners, or one after another here. They may differ only in their rivals, seeds and
/// timing.
std::vector<Measurements> execute_together(const std::vector<Task>& tasks, Progress& progress);

/// For work that cannot go on without the rows. Throws std::runtime_error if a runner did not measure some.
void require_runners_reached(const Measurements& run);

}  // namespace kernel_gate
