#pragma once

#include "gate/workspace/roster.hpp"

namespace kernel_gate {

bool uses_paths(const Config& config);

/// What `device: auto` means on a machine does not change it.
std::string key_on_any_device(const Job& job);

/// Chooses the rows of a matrix that this run measures, and holds their settings to base's where those bind.
class Selection {
 public:
  /// `matrix` must outlive it.
  explicit Selection(const Matrix& matrix) : matrix_(matrix) {}

  /// Skips the rows whose `paths` match no changed file, and leaves out those of other shards and portions.
  Roster list(const Workspace& workspace, const std::function<bool()>& has_gpu, RunFacts& facts);
  /// Gives a row that has been renamed the settings for its new name.
  void resettle(Job& job);
  /// Spares the listing of files that the filter rules out.
  void narrow_suite_files(Roster& roster) const;
  /// Applies the filter, the shard and the portion to the rows that suites turned out to have.
  void narrow_suites(Roster& roster) const;
  void hold_budget(Timing& timing, std::size_t rows);
  /// Adds what base's configuration overruled.
  void report_to(RunFacts& facts) const;

 private:
  Roster list_touched(const Workspace& workspace, std::optional<BasePolicy>& policy,
                      const std::function<bool()>& has_gpu, RunFacts& facts) const;

  const Matrix& matrix_;
  std::optional<BasePolicy> policy_;
};

}  // namespace kernel_gate
