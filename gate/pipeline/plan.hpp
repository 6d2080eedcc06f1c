#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "gate/pipeline/job.hpp"
#include "gate/pipeline/workspace.hpp"

namespace kernel_gate {

struct PlanRequest {
  const Config* flags = nullptr;
  const Config* head_config = nullptr;
  std::optional<Config> base_config;
  std::string filter;
  std::function<bool()> has_gpu;
};

struct Plan {
  std::vector<Job> jobs;
  std::vector<WorkloadChange> workload_changes;

  /// The runnable jobs, in order.
  std::vector<JobGroup> groups();
};

/// Throws UsageError for a matrix that is too large or names a runtime that this version lacks.
/// Cheap, so that it can come before the snapshots.
void validate_matrix(const Config& config, const Config& flags);

/// Matches head's matrix with base's files, and copies head's workload files into base where base is to run
/// them. With no workload configured, it takes those that it finds. Throws UsageError if there is no row.
Plan make_plan(const Workspace& workspace, const PlanRequest& request);

}  // namespace kernel_gate
