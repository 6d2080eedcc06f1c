#include "gate/plan/saved_policy.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "gate/config/base_policy.hpp"
#include "gate/plan/config_files.hpp"

namespace kernel_gate {
namespace {

bool is_looser(const Config& head, const Config& base) {
  const Config no_flags;
  BasePolicy policy(base, head, no_flags);
  // An entry without a path stands for the workloads that are found.
  std::vector<WorkloadEntry> workloads = head.workloads;
  if (workloads.empty()) workloads.emplace_back();
  for (Cell& cell : expand_matrix(workloads, head.scope, {}, [] { return false; }))
    policy.enforce(cell, cell.configuration.workload);
  RunFacts overruled;
  policy.report_to(overruled);
  return !overruled.run_warnings.empty();
}

}  // namespace

void hold_result_to_base(Record& record, const Git& repository, const Request& request,
                         const std::string& base_commit) {
  const Config head = load_head_config(repository, request, std::nullopt);
  const BaseConfig base = load_base_policy(repository, request, base_commit);
  Measurements& run = record.measurements;
  const Policy enforced = enforced_policy(base, head, run);
  record.policy.enforced = true;
  record.policy.accept_label = enforced.accept_label;
  record.policy.accepted = false;
  if (!base.config) return;

  std::map<std::string, std::string> base_paths;
  for (const WorkloadChange& change : run.workload_changes)
    base_paths[change.workload] = change.renamed_from.value_or(change.workload);
  const Config no_flags;
  BasePolicy policy(*base.config, head, no_flags);
  std::set<std::string> keys;
  for (MeasuredRow& row : run.rows) {
    Configuration at_base = row.configuration;
    at_base.runner.clear();
    if (base_paths.contains(at_base.workload)) at_base.workload = base_paths[at_base.workload];
    policy.enforce(row, at_base.workload);
    keys.insert(at_base.key());
    at_base.device = Device::automatic;
    keys.insert(at_base.key());
  }
  for (const Cell& cell :
       expand_matrix(base.config->workloads, base.config->scope, {}, [] { return false; })) {
    Configuration wanted = cell.configuration;
    if (!cell.needs_gpu) wanted.device = Device::automatic;
    const WorkloadEntry entry{.path = {wanted.workload}, .suite = cell.suite};
    const auto is_its_row = [&](const MeasuredRow& row) {
      return row.configuration.is_of_suite() && entry.covers(row.configuration.workload);
    };
    if (keys.contains(wanted.key()) || (cell.suite && std::ranges::any_of(run.rows, is_its_row))) continue;
    run.rows.push_back({{.configuration = cell.configuration,
                         .status = Status::removed,
                         .cause = "Base gates this row, and the result lacks it"}});
  }
  record.policy.strict = policy.strict() || record.policy.strict;
  policy.report_to(run);
  if (is_looser(head, *base.config)) {
    run.warn(
        "This change loosens the configuration, and only its thresholds and reactions can be set back in a "
        "saved result. Measure with `--enforce-base`.");
  }
}

}  // namespace kernel_gate
