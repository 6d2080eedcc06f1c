#pragma once

#include <functional>

#include "gate/check/reach.hpp"
#include "gate/workspace/roster.hpp"

namespace kernel_gate {

/// Runs each file of a suite once on both sides, and replaces its job by one for each call of a timer.
/// `resettle` gives a row the settings for its name and device. Throws UsageError for a command without rows.
void list_suite_rows(Roster& roster, const std::function<void(Job&)>& resettle, const Workspace& workspace,
                     const std::optional<ChangeMap>& change, Servers& servers, Progress& progress);

}  // namespace kernel_gate
