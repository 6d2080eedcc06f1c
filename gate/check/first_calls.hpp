#pragma once

#include "gate/check/reach.hpp"
#include "gate/workspace/job.hpp"
#include "gate/workspace/workspace.hpp"

namespace kernel_gate {

/// Calls each row on each side, untimed: finds what is broken, checks where the code came from, compares
/// the outputs, learns what to reset between calls, and spares the rows that `change` cannot reach. Throws
/// UsageError if a side runs code that is not its own.
void make_first_calls(const std::vector<JobGroup>& groups, const Workspace& workspace,
                      const std::optional<ChangeMap>& change, Servers& servers, RunFacts& facts,
                      Progress& progress);

/// Falls back on CUDA events if a worker cannot open CUPTI, and is then false. Ask after a call: the workload
/// itself may have taken CUPTI, through a profiler. A worker may be null.
bool choose_device_timer(Job& job, std::initializer_list<ForkedWorker*> workers, RunFacts& facts);

}  // namespace kernel_gate
