#pragma once

#include <optional>
#include <vector>

#include "gate/pipeline/job.hpp"
#include "gate/pipeline/request.hpp"
#include "gate/pipeline/servers.hpp"

namespace kernel_gate {

/// Gives every undecided row one more pair of fresh processes, round after round, until all are decided or
/// the budget is spent. Without a budget, one is set from what the first round cost. Fills in the rows'
/// samples, and the report's budget and number of comparisons.
void sample_until_decided(const std::vector<JobGroup>& groups, std::optional<double> budget, Servers& servers,
                          Report& report, Progress& progress);

}  // namespace kernel_gate
