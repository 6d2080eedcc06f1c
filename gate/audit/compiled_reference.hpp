#pragma once

#include "gate/audit/row_audit.hpp"
#include "gate/worker/servers.hpp"
#include "gate/workspace/job.hpp"

namespace kernel_gate::audit {

/// How much faster plain torch.compile makes the reference of a row that has been timed, in its first metric.
/// It is one pair of processes, whose outputs are not compared. Throws WorkerFailed.
double time_compiled_reference(const Job& job, const RowAudit& audit, Servers& servers);

}  // namespace kernel_gate::audit
