#pragma once

#include <optional>

#include "gate/pipeline/plan.hpp"
#include "gate/pipeline/request.hpp"
#include "gate/pipeline/servers.hpp"

namespace kernel_gate {

struct SamplingOptions {
  std::optional<double> budget;
  int parallel = 1;              ///< The most pairs of processes that run at once.
  double injected_slowdown = 0;  ///< At head.
};

/// Gives every undecided row one more pair of fresh processes, round after round and on up to `parallel`
/// cores at once, until all are decided or the budget is spent. Without a budget, one is set from what the
/// first round cost. Fills in the rows' samples, and the report's budget.
void sample_until_decided(Plan& plan, const SamplingOptions& options, Servers& servers, Report& report,
                          Progress& progress);

}  // namespace kernel_gate
