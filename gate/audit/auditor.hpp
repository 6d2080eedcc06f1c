#pragma once

#include "gate/audit/audited_pair.hpp"
#include "gate/audit/row_scanner.hpp"
#include "gate/workspace/roster.hpp"

namespace kernel_gate {

/// Takes the place of the first calls and of the usual pairs when head is not trusted.
class Auditor final : public PairSource {
 public:
  /// Takes out the rows that have no reference. The task has an audit, and the roster keeps its rows.
  Auditor(const Task& task, Roster& roster, const Workspace& workspace, Servers& servers);

  /// The scan, and the untimed calls.
  void hold_trials(RunFacts& facts, Progress& progress);

  std::unique_ptr<ProcessPair> new_pair(std::uint32_t seed) override {
    return std::make_unique<AuditedPair>(audits_, servers_, seed, std::exchange(screened_, {}));
  }
  void restart() override { servers_.restart(); }
  void investigate(Job& job, const Mishap& mishap, const Turn& /*turn*/) override {
    record_failure(job, mishap.failed);
  }

  /// After the sampling. Fills in the rows' tables.
  void conclude(Progress& progress);

 private:
  void open(Job& job, const Task& task);
  void try_row(Job& job, RunFacts& facts, Progress& progress);
  void compare_with_compiled(Job& job, Progress& progress);
  /// Takes the row out of the run. A failure of head's fails a check.
  void record_failure(Job& job, const WorkerFailed& failed);

  Roster& roster_;
  const Workspace& workspace_;
  Servers& servers_;
  std::optional<RowScanner> scanner_;
  RowAudits audits_;
  bool has_rivals_;
  Workers screened_;  ///< Those of a screening's only row, which have compiled all that it needs.
};

}  // namespace kernel_gate
