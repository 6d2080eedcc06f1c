#pragma once

#include <random>

#include "gate/result/report.hpp"
#include "gate/worker/block_timer.hpp"

namespace kernel_gate {

using Random = std::mt19937;

inline constexpr std::int64_t calls_in_long_pair = 64;
inline constexpr std::int64_t calls_to_rule_out_stalls = 200;

/// Times one metric of one row, a pair of processes at a time, and remembers what the pairs so far have
/// shown.
class PairSampler {
 public:
  /// `affordable_seconds` is what one side may spend on meeting the floors on calls; slow workloads get lower
  /// ones.
  PairSampler(Clock clock, double affordable_seconds)
      : clock_(clock), affordable_seconds_(affordable_seconds) {}

  /// Warms both sides up, then times the same calls on each, in short blocks of balanced random order.
  Sample sample(const Sides<BlockTimer*>& timers, Random& random);

  /// Takes over what a copy of this sampler has found out.
  void learn_from(const PairSampler& copy);

  [[nodiscard]] Clock clock() const { return clock_; }
  /// The calls a side that `equivalent` needs. Known after the first pair.
  [[nodiscard]] std::int64_t calls_wanted() const;

 private:
  class Alternation;
  /// When the sides move their memory.
  struct Moves {
    std::int64_t every_rounds;  ///< 0 for never.
    bool refills_caches;        ///< With one call that does not count.
  };

  void warm_up(Alternation& alternation);
  /// Moving takes at most a third as long as the calls between.
  Moves plan_moves(const Sides<BlockTimer*>& timers, std::int64_t calls);
  [[nodiscard]] std::int64_t calls_per_block() const;
  [[nodiscard]] std::int64_t long_pair_calls() const;
  [[nodiscard]] std::int64_t short_pair_calls() const;

  Clock clock_;
  double affordable_seconds_;
  bool is_first_pair_ = true;
  double call_cost_ = 0;  ///< Wall seconds on the dearer side, untimed work included.
  double move_cost_ = 0;  ///< 0 unless both sides can move their memory.
  std::int64_t calls_to_speed_up_ = 0;
  std::int64_t slow_start_calls_ = 0;
  bool has_stalls_ = false;
};

}  // namespace kernel_gate
