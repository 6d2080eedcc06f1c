#pragma once

#include <functional>
#include <map>
#include <vector>

#include "gate/config/base_policy.hpp"
#include "gate/workspace/job.hpp"
#include "gate/workspace/workspace.hpp"

namespace kernel_gate {

/// The rows of a run.
struct Roster {
  std::vector<Job> jobs;
  std::map<std::string, WorkloadChange> workload_changes;  ///< By head's path.
  std::vector<std::string> notes;
  std::size_t comparisons_elsewhere = 0;  ///< Metrics that other shards and portions measure.
  std::size_t runners = 1;                ///< See Portion.

  /// The jobs that can run and need timing, from the `first` on, in order.
  std::vector<JobGroup> groups(std::size_t first = 0);
};

/// With the cell's reactions, and nothing measured.
MeasuredRow blank_row(const Cell& cell);

/// Matches head's matrix with base's files. With no workload configured, it takes those that it finds.
/// `policy` is null unless base's configuration is binding. Throws UsageError if there is no row.
Roster list_rows(const Matrix& matrix, const Workspace& workspace, BasePolicy* policy,
                 const std::function<bool()>& has_gpu);

/// A suite's rows are not known yet, so only a filter that names another file rules it out.
bool may_pass_filter(const Cell& cell, const std::string& filter);
[[noreturn]] void refuse_filter(const std::string& filter, const std::string& some_key);

/// Decides which copy of the job's file base runs, and notes in the roster what became of the file.
void choose_base_copy(Job& job, const Workspace& workspace, Roster& roster);

/// Copies head's workload files, and their new folders, into base, where base is to run them.
void lend_workloads(const Roster& roster, const Workspace& workspace);

}  // namespace kernel_gate
