#pragma once

#include "gate/remote/scripts.hpp"
#include "gate/workspace/selection.hpp"

// A task's rows on the client: how they are split among jobs, and how the measurements are joined again.
namespace kernel_gate::remote {

/// The rows of one job.
struct Hand {
  std::size_t runner = 0;  ///< Its index in the task's.
  std::vector<const Job*> jobs;
  Shard of_suites;

  [[nodiscard]] Demand demand() const;
  /// One for each workload file or command.
  [[nodiscard]] std::vector<Hand> by_workload() const;
};

struct Played {
  std::size_t runner = 0;
  Measurements measurements;
};

class Deal {
 public:
  /// Both must outlive it. `rivals` is how many tasks share the runners. Throws UsageError for a wrong
  /// matrix.
  Deal(const Task& task, const Workspace& workspace, std::size_t rivals);

  /// None if no row needs a machine.
  [[nodiscard]] const std::vector<Hand>& hands() const { return hands_; }
  /// What the far side is told.
  [[nodiscard]] Task task_for(const Hand& hand) const;
  /// Head's workload files that base lacks.
  [[nodiscard]] std::set<std::string> new_workloads() const;

  /// In the place of measurements that did not come.
  [[nodiscard]] Played give_up(const Hand& hand, Status status, const std::string& cause,
                               const std::string& log) const;
  /// With one entry for each hand, or for each of its workloads.
  [[nodiscard]] Measurements join(std::vector<Played> played) const;
  /// No job can tell that a filter fits none of a suite's rows. Throws UsageError.
  void require_filter_met(const Measurements& joined) const;
  /// A note for each variable that is set here, that a workload or a changed file reads, and that ssh drops.
  [[nodiscard]] std::vector<std::string> list_unsent_variables() const;

 private:
  void deal_to(std::size_t runner, const std::vector<const Job*>& jobs, std::size_t rivals);
  [[nodiscard]] Measurements without_measuring(const std::vector<const Job*>& jobs) const;

  const Task& task_;
  const Workspace& workspace_;
  RunFacts facts_;  ///< With what the listing had to say.
  Roster roster_;
  std::vector<Hand> hands_;
  std::vector<const Job*> undealt_;
  std::size_t runners_in_use_ = 0;
};

}  // namespace kernel_gate::remote
