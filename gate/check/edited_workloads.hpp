#pragma once

#include <functional>

#include "gate/workspace/roster.hpp"

// A change that edits a workload and its library can hide the library's slowdown behind less work in the
// workload. So one version of the workload also runs on both sides, in a stand-in for the row. The row itself
// still runs each side's own version, which may hold the kernel.
namespace kernel_gate {

/// Whether the sides run different versions of a Python workload.
bool is_edited(const Job& job, const Workspace& workspace);

/// Puts this side's version beside the other side's own, and gives its path there.
std::string lend_version(Side side, const Job& job, const Workspace& workspace);

/// After the first calls. Each stand-in has base's version if that fits head's library, and else head's.
/// `make_first_calls` is for the stand-ins.
void add_stand_ins(Roster& roster, const Workspace& workspace,
                   const std::function<void(const std::vector<JobGroup>&)>& make_first_calls);

/// After the sampling. A stand-in replaces its row if it did worse, and goes otherwise.
void settle_stand_ins(Roster& roster);

}  // namespace kernel_gate
