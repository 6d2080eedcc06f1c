#pragma once

#include <limits>
#include <optional>

#include "gate/measure/rounds.hpp"
#include "gate/result/measurements.hpp"
#include "gate/system/random.hpp"

namespace kernel_gate {

struct LongRun {
  double seconds = 1;    ///< On each side; 0 for none.
  double band = 0.02;    ///< What it must show for later pairs to be as long.
  double host_band = 0;  ///< For device time: that of the row's host time, if it has one.
};

/// Times one metric of one row, a pair of processes at a time, and remembers what the pairs so far have
/// shown. The first pair is a long run. If that shows what a short pair would miss, and one of the next two
/// does too, all pairs are long.
class PairSampler {
 public:
  /// `affordable_seconds` is what one side may spend on meeting the floors on calls; slow workloads get lower
  /// ones.
  PairSampler(Clock clock, double affordable_seconds, LongRun long_run = {})
      : clock_(clock), affordable_seconds_(affordable_seconds), long_run_(long_run) {}

  /// Warms both sides up, then times the same calls on each, in short blocks of balanced random order.
  Sample sample(const Sides<BlockTimer*>& timers, Random& random);

  /// For a row whose verdict needs more processes, but no more precision.
  void keep_brief() { is_brief_ = true; }
  /// For timers that take long to get a block going.
  void lengthen_blocks(double factor) { least_stretch_ = factor; }
  /// For a pair whose GPU has been busy until just now.
  void skip_raising_clocks() { raises_clocks_ = false; }
  /// For processes that have made a call of this row.
  void skip_first_call() { makes_first_call_ = false; }
  /// For host time, before its first pair. It needs no long run if that of device time was as long, and
  /// steady on the host.
  void rely_on(const PairSampler& of_device) { vouched_calls_ = of_device.steady_calls_on_host_; }

  /// Takes over what a copy of this sampler has found out.
  void learn_from(const PairSampler& copy);

  [[nodiscard]] Clock clock() const { return clock_; }
  /// The calls a side that `equivalent` needs. Known after the first pair.
  [[nodiscard]] std::int64_t calls_wanted() const;
  /// What the calls before the latest pair's timed ones took, beyond as many steady calls.
  [[nodiscard]] const Sides<double>& start_seconds() const { return start_seconds_; }
  /// What the calls of the first long run kept.
  [[nodiscard]] const Sides<BytesByPlace>& kept_memory() const { return kept_memory_; }

 private:
  class Alternation;
  /// When the sides move their memory.
  struct Moves {
    std::int64_t every_rounds;  ///< 0 for never.
    bool refills_caches;        ///< With one call that does not count.
  };

  void warm_up(Alternation& alternation);
  [[nodiscard]] bool wants_long_run() const;
  std::vector<Round> run_long(Alternation& alternation, const Sides<BlockTimer*>& timers, std::int64_t calls,
                              const Moves& moves);
  void review_long_run(const std::vector<Round>& rounds);
  void count_long_run(int hidden_change);
  /// Moving takes at most a third as long as the calls between.
  Moves plan_moves(const Sides<BlockTimer*>& timers, std::int64_t calls);
  [[nodiscard]] std::int64_t calls_per_block() const;
  [[nodiscard]] std::int64_t long_run_calls() const;
  /// Enough to reach a frequent stall.
  [[nodiscard]] std::int64_t stall_calls() const;
  [[nodiscard]] std::int64_t short_pair_calls() const;

  Clock clock_;
  double affordable_seconds_;
  LongRun long_run_;
  double least_stretch_ = 1;
  double stretch_ = 1;  ///< Of blocks. A much faster head would otherwise be timed on little but cold caches.
  bool is_first_pair_ = true;
  bool is_brief_ = false;
  bool raises_clocks_ = true;
  bool makes_first_call_ = true;
  bool has_even_calls_ = false;  ///< In the first long run, so that any few calls stand for all.
  std::int64_t steady_calls_on_host_ = 0;
  std::int64_t vouched_calls_ = 0;
  bool is_vouched_for_ = false;
  double call_cost_ = 0;  ///< Wall seconds on the dearer side, untimed work included.
  double move_cost_ = 0;  ///< 0 unless both sides can move their memory.
  std::int64_t calls_to_speed_up_ = 0;
  std::int64_t slow_start_calls_ = 0;
  bool has_stalls_ = false;
  std::int64_t affordable_long_calls_ = std::numeric_limits<std::int64_t>::max();
  int long_runs_ = 0;
  int hidden_changes_ = 0;                   ///< The sum of what they showed: see find_hidden_change.
  std::optional<int> latest_hidden_change_;  ///< Empty after a short pair.
  Sides<double> start_seconds_;
  Sides<BytesByPlace> kept_memory_;
};

}  // namespace kernel_gate
