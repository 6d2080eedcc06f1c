#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "gate/measure/pair_sampler.hpp"
#include "gate/plan/task.hpp"
#include "gate/workspace/job.hpp"

namespace kernel_gate {

/// One row's part in a turn. It has copies of the samplers, since another turn may have the row too.
struct RowPair {
  struct Measurement {
    MetricName metric;
    PairSampler sampler;
    Sample sample;
  };

  Job* job = nullptr;
  std::vector<Measurement> measurements;
  bool is_first = false;
  bool is_confirming = false;
  Sides<double> start_seconds;
  std::optional<LateMismatch> late_mismatch;
  std::optional<GpuState> gpu_state;
  std::size_t pairs_at_once = 1;  ///< From a first pair: see Job.
  /// A first pair finds that out for its row. Later ones are told whether it holds for their whole file.
  bool has_one_stream = false;
  double started = 0;  ///< With `ended`, seconds on any one clock.
  double ended = 0;
};

/// The rows that one pair of processes serves, in order.
struct Turn {
  JobGroup jobs;
  std::uint32_t seed = 0;  ///< New for each turn, or a stall that is drawn at random would repeat its luck.
  bool is_alone = true;    ///< Whether nothing else runs meanwhile.
  int servers = 0;         ///< How often they had been restarted.
  /// In a repeat, the pairs as they were started, up to the one that failed. It has no others.
  std::vector<RowPair> repeated;
  /// Later pairs of the same rows. Their processes start along with this one's, and are then timed in turn.
  std::vector<Turn> followers;
};

/// Decides what is sampled next, and when sampling ends. It runs nothing itself, and is not thread-safe.
class Schedule {
 public:
  /// The jobs must have their metrics. Without a budget, one is set from what the first two pairs cost.
  /// `most_at_once` limits the pairs of a turn.
  Schedule(std::vector<JobGroup> groups, const Timing& timing, int lanes, std::uint32_t seed,
           std::size_t most_at_once = 1);

  /// Empty if nothing can start now. If nothing is running either, sampling is over.
  std::optional<Turn> start_turn();
  void end_turn(const Turn& turn);
  /// Makes the same turn the next, whatever is decided or spent by then, and keeps its rows apart for good.
  void repeat_alone(Turn turn, std::vector<RowPair> pairs);

  /// Empty if the row no longer needs a pair, or has no time left.
  [[nodiscard]] std::optional<RowPair> start_pair(Job& job) const;
  /// Takes every pair that was started, even for a row that is decided by now: a late one may hold the stall.
  void record(const Turn& turn, const RowPair& pair);

  /// For time that belongs to no one pair.
  void charge(double started, double ended);

  /// True if the caller is to restart the servers, and then call `end_restart`.
  bool start_restart();
  void end_restart();

  [[nodiscard]] bool is_idle() const { return running_ == 0; }
  [[nodiscard]] bool is_undecided(const Job& job) const;
  [[nodiscard]] std::size_t count_decided() const;
  [[nodiscard]] double spent() const { return spent_; }
  /// Without overtime; empty until it is known.
  [[nodiscard]] std::optional<double> budget() const { return budget_; }

 private:
  struct History {
    std::map<MetricName, PairSampler> samplers;
    std::vector<double> pair_seconds;
    std::size_t pairs_on_these_servers = 0;
    bool is_in_a_first_turn = false;  ///< Later pairs need what the first finds out.
    const JobGroup* group = nullptr;
    bool has_one_stream = false;
    bool awaits_restart = false;
    bool awaits_new_turn =
        false;  ///< Processes that were started before its confirmation began do not serve it.
    bool has_failed_beside_another = false;
    int first_fresh_servers = 0;  ///< Pairs from earlier ones confirm nothing.
  };

  [[nodiscard]] bool wants_sample(const Job& job, const Readings& metric) const;
  [[nodiscard]] bool wants_pair(const Job& job) const;
  [[nodiscard]] double fair_share() const;
  [[nodiscard]] JobGroup ready_jobs(JobGroup group, double share) const;
  std::optional<Turn> take_from_round();
  void draw_order_and_seed(Turn& turn);
  [[nodiscard]] std::size_t pairs_to_start(const JobGroup& jobs) const;
  void set_default_budget();

  std::vector<JobGroup> groups_;
  std::map<const Job*, History> histories_;
  Timing timing_;
  std::optional<double> budget_;
  int lanes_;
  std::size_t most_at_once_;
  Random random_;
  std::deque<const JobGroup*> round_;
  double share_ = 0;
  std::deque<Turn> repeats_;
  int running_ = 0;
  bool is_one_alone_ = false;
  bool is_restarting_ = false;
  bool has_failure_ = false;
  int servers_ = 0;
  double spent_ = 0;
  std::vector<std::pair<double, double>> charged_;  ///< When any pair was running: apart, and in order.
};

}  // namespace kernel_gate
