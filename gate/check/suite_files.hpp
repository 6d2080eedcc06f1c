#pragma once

#include "gate/worker/servers.hpp"
#include "gate/workspace/roster.hpp"

namespace kernel_gate {

/// Replaces each job that stands for a suite's command by one for each file that the command runs.
void find_suite_files(Roster& roster, const Workspace& workspace, Servers& servers, std::uint32_t seed);

/// For a suite, or a test of it, that fails outside any timed function.
void record_suite_failures(Job& job, const Sides<std::optional<Failure>>& failures, Servers& servers);

}  // namespace kernel_gate
