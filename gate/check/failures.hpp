#pragma once

#include <optional>

#include "gate/worker/servers.hpp"
#include "gate/workspace/job.hpp"

namespace kernel_gate {

using Failures = Sides<std::optional<Failure>>;

/// Gives the row the status that its sides' failures call for. At least one side has failed.
void record_failures(Job& job, const Failures& failures);

void record_absent_gpu(Job& job, const std::string& problem);

/// Whether the side fails in a primed server's fork, and not in a plain worker. No worker may be alive.
bool is_broken_by_priming(Side side, const Job& job, std::int64_t calls, std::uint32_t seed,
                          Servers& servers);

/// Whether base runs the row alone, and fails in a process that has served the `earlier` rows. No worker may
/// be alive.
bool is_broken_by(const JobGroup& earlier, const Job& job, std::int64_t calls, std::uint32_t seed,
                  Servers& servers);

/// As `record_failures`, after ruling out causes that are not the change's: a GPU that has stopped answering,
/// and a row of which even base fits in memory only once. No worker may be alive. `calls` is how far the
/// failing worker got, if the other side may not have got as far; else 0.
void investigate_failures(Job& job, Failures failures, std::int64_t calls, std::uint32_t seed,
                          Servers& servers);

}  // namespace kernel_gate
