#pragma once

#include "gate/execute/executor.hpp"

namespace kernel_gate::remote {

/// As `Executor::execute`, on the tasks' runners and side by side. The tasks may differ only in their rivals,
/// seeds and timing. Only a single one can end in Stopped<Measurements>.
std::vector<Measurements> execute_on_runners(const std::vector<Task>& tasks, Progress& progress);

}  // namespace kernel_gate::remote
