#pragma once

#include "gate/audit/bout.hpp"
#include "gate/measure/pair_sampler.hpp"

namespace kernel_gate::audit {

/// Timed calls of one bout, whose sides must be prepared. Every call has values of its own, the outputs of
/// some that the candidate cannot foresee are checked, and the gate keeps its own time. A fault is thrown as
/// WorkerFailed.
class TimedCalls {
 public:
  /// Makes a first call on each side, which may compile.
  TimedCalls(Bout& bout, RowAudit& audit);

  Sample sample(MetricName metric, PairSampler& sampler, Random& random);
  /// Untimed. Without it, a candidate could take care in its first calls alone.
  void try_hard_call();

 private:
  class Rounds;
  class CheckedTimer;

  /// Of a random length, so that any call may be the last.
  Burst draw_burst(std::int64_t mean_calls);
  /// Checking can take far longer than the calls, and is then left out for most bursts.
  bool wants_check(double seconds_of_calls);
  void check(const Burst& burst, const Sides<Watched<Values>>& outputs);
  void require_above_floor(const Sample& sample);
  /// The candidate's device time for a call by the gate's clock: see SpeedCheck.
  double see_device_time(const Sides<double>& claimed, double host_seconds);

  Bout& bout_;
  RowAudit& audit_;
  Values patterns_;
  std::uint32_t next_turn_ = 1;
  double seconds_of_check_ = 0;
  bool is_candidate_brief_ = false;
  bool has_looked_closer_ = false;  ///< In this round, so the sides may have other inputs by now.
};

/// Once a row has all its pairs. Throws as above.
void conclude_timing(RowAudit& audit, std::vector<Readings>& metrics);

}  // namespace kernel_gate::audit
