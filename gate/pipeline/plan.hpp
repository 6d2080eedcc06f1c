#pragma once

#include <functional>
#include <vector>

#include "gate/config/base_policy.hpp"
#include "gate/pipeline/job.hpp"
#include "gate/pipeline/workspace.hpp"

namespace kernel_gate {

struct PlanRequest {
  const Config* flags = nullptr;
  const Config* head_config = nullptr;
  const Config* base_config = nullptr;  ///< Null if there is none.
  BasePolicy* policy = nullptr;         ///< Null unless `base_config` is binding.
  std::string filter;
  std::function<bool()> has_gpu;
};

struct Plan {
  std::vector<Job> jobs;
  std::vector<WorkloadChange> workload_changes;
  std::vector<std::string> notes;
  std::size_t comparisons_elsewhere = 0;  ///< Metrics that other shards measure.

  /// The runnable jobs, in order.
  std::vector<JobGroup> groups();
};

/// Throws UsageError for a matrix that is too large or names a runtime that this version lacks.
/// Cheap, so that it can come before the snapshots.
void validate_matrix(const Config& config, const Config& flags);

/// Matches head's matrix with base's files. With no workload configured, it takes those that it finds. Throws
/// UsageError if there is no row.
Plan make_plan(const Workspace& workspace, const PlanRequest& request);

/// Copies head's workload files, and their new folders, into base, where base is to run them.
void lend_workloads(const Plan& plan, const Workspace& workspace);

}  // namespace kernel_gate
