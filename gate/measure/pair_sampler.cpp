#include "gate/measure/pair_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "statistics/quantile.hpp"

namespace kernel_gate {
namespace {

// Short enough that the machine's moods hit both sides alike.
constexpr double block_seconds = 1e-3;
constexpr double short_pair_seconds_a_side = 30e-3;
constexpr double longest_warm_up_seconds = 0.5;
// An idle GPU needs time to raise its clocks.
constexpr double shortest_gpu_warm_up_seconds = 20e-3;
constexpr int steady_rounds = 3;
constexpr double stall_factor = 3;
constexpr std::int64_t most_moves_in_pair = 17;

/// One block on each side.
struct Round {
  Sides<Block> blocks;
  std::int64_t calls = 0;
  Sides<double> call_after_move;  ///< Its seconds do not count, but it can show a stall.

  [[nodiscard]] double per_call(Side side) const { return blocks[side].seconds / static_cast<double>(calls); }
  [[nodiscard]] double elapsed() const { return std::max(blocks.base.elapsed, blocks.head.elapsed); }
  [[nodiscard]] double log_ratio() const {
    return std::log((blocks.head.seconds + 1e-12) / (blocks.base.seconds + 1e-12));
  }
};

std::int64_t calls_within(double seconds, double call_cost, std::int64_t most) {
  return static_cast<std::int64_t>(
      std::clamp(seconds / std::max(call_cost, 1e-9), 1.0, static_cast<double>(most)));
}

bool shows_stall(const std::vector<Round>& rounds) {
  return std::ranges::any_of(both_sides, [&](Side side) {
    std::vector<double> times;
    double longest = 0;
    for (const Round& round : rounds) {
      times.push_back(round.per_call(side));
      longest = std::max({longest, round.blocks[side].longest_call, round.call_after_move[side]});
    }
    return longest > stall_factor * statistics::median(std::move(times));
  });
}

/// A side can be slow at a steady level for its first calls, which warm-up takes for stability.
/// That shows as an unbroken run of opening rounds whose ratio is far from the closing rounds'.
std::size_t count_slow_start(const std::vector<Round>& rounds) {
  std::vector<double> closing;
  for (std::size_t index = rounds.size() * 3 / 4; index < rounds.size(); ++index)
    closing.push_back(rounds[index].log_ratio());
  const double settled = statistics::median(std::move(closing));
  const auto first_settled = std::ranges::find_if(
      rounds, [&](const Round& round) { return std::abs(round.log_ratio() - settled) < 0.1; });
  const auto count = static_cast<std::size_t>(first_settled - rounds.begin());
  return count >= 2 ? count : 0;
}

}  // namespace

class PairSampler::Alternation {
 public:
  Alternation(const Sides<BlockTimer*>& timers, Clock clock, Random& random)
      : timers_(timers), clock_(clock), random_(random) {}

  /// Of each two rounds, base leads one and head the other.
  Round next(std::int64_t calls, const Moves* move = nullptr) {
    const bool refills = move != nullptr && move->refills_caches;
    leader_ = rounds_++ % 2 == 0 ? both_sides.at(random_() % 2) : other(leader_);
    Round round{.calls = calls};
    for (const Side side : {leader_, other(leader_)}) {
      if (move != nullptr) timers_[side]->move_memory();
      if (refills) round.call_after_move[side] = timers_[side]->time_block(clock_, 1).seconds;
      round.blocks[side] = timers_[side]->time_block(clock_, calls);
    }
    if (round.blocks.base.waits_for_itself || round.blocks.head.waits_for_itself) {
      for (const Side side : both_sides) round.blocks[side].seconds = round.blocks[side].wall_seconds;
    }
    calls_made_ += calls + (refills ? 1 : 0);
    return round;
  }

  /// At least `calls`. The number is fixed beforehand: stopping by the clock would favour pairs without a
  /// stall.
  std::vector<Round> run(std::int64_t calls, std::int64_t calls_per_block, const Moves& moves = {}) {
    rounds_ = 0;
    std::vector<Round> rounds;
    // Or a periodic stall could always fall on an uncounted call.
    const auto phase = static_cast<std::int64_t>(random_());
    for (std::int64_t done = 0; done < calls; done += calls_per_block) {
      const bool is_due = moves.every_rounds > 0 && (rounds_ + phase) % moves.every_rounds == 0;
      rounds.push_back(next(calls_per_block, is_due ? &moves : nullptr));
    }
    return rounds;
  }

  [[nodiscard]] std::int64_t calls_made() const { return calls_made_; }

 private:
  Sides<BlockTimer*> timers_;
  Clock clock_;
  Random& random_;
  Side leader_ = Side::base;
  std::int64_t rounds_ = 0;
  std::int64_t calls_made_ = 0;
};

Sample PairSampler::sample(const Sides<BlockTimer*>& timers, Random& random) {
  Alternation alternation(timers, clock_, random);
  alternation.next(1);  // It may compile or fault pages in, and says nothing about later calls.
  for (const Side side : both_sides) timers[side]->called_once();
  warm_up(alternation);
  for (const Side side : both_sides) timers[side]->warmed_up();

  // Every process counts its calls from zero, so a fixed window would meet a periodic stall in one phase
  // only.
  const auto jitter = [&] {
    return has_stalls_ ? static_cast<std::int64_t>(random() % (long_pair_calls() / 2 + 1)) : 0;
  };
  alternation.run(std::max<std::int64_t>(0, slow_start_calls_ - alternation.calls_made()) + jitter(),
                  calls_per_block());
  const std::int64_t calls =
      std::max(short_pair_calls(), is_first_pair_ || has_stalls_ ? long_pair_calls() + jitter() : 1);

  const std::int64_t calls_before = alternation.calls_made();
  const Moves moves = plan_moves(timers, calls);
  std::vector<Round> rounds = alternation.run(calls, calls_per_block(), moves);
  if (const std::size_t slow_rounds = is_first_pair_ ? count_slow_start(rounds) : 0) {
    slow_start_calls_ = calls_before + static_cast<std::int64_t>(slow_rounds + 1) * calls_per_block();
    rounds = alternation.run(calls, calls_per_block(), moves);
  }
  is_first_pair_ = false;
  has_stalls_ = has_stalls_ || shows_stall(rounds);

  Sample sample;
  for (const Round& round : rounds) {
    sample.calls += round.calls;
    for (const Side side : both_sides) sample.mean[side] += round.blocks[side].seconds;
  }
  for (const Side side : both_sides) sample.mean[side] /= static_cast<double>(sample.calls);
  return sample;
}

void PairSampler::learn_from(const PairSampler& copy) {
  if (is_first_pair_) *this = copy;
  has_stalls_ = has_stalls_ || copy.has_stalls_;
}

void PairSampler::warm_up(Alternation& alternation) {
  if (call_cost_ >= longest_warm_up_seconds) return;

  constexpr double unknown = std::numeric_limits<double>::infinity();
  const double shortest =
      clock_ == Clock::own_time || clock_ == Clock::wall_time ? 0 : shortest_gpu_warm_up_seconds;
  Sides<double> best{unknown, unknown};
  double cost = unknown;
  double spent = 0;
  std::int64_t calls = 1;
  // The first pair finds out how long calls go on getting much faster, and later ones need not wait again.
  const auto is_warm = [&](int steady) {
    return spent >= shortest && steady >= (is_first_pair_ ? steady_rounds : 1) &&
           alternation.calls_made() >= calls_to_speed_up_;
  };
  for (int steady = 0; spent < longest_warm_up_seconds && !is_warm(steady); ++steady) {
    const Round round = alternation.next(calls);
    for (const Side side : both_sides) {
      if (round.per_call(side) < 0.95 * best[side]) steady = -1;
      if (is_first_pair_ && round.per_call(side) < 0.75 * best[side])
        calls_to_speed_up_ = alternation.calls_made();
      best[side] = std::min(best[side], round.per_call(side));
    }
    // A second call can compile too, so one long call does not end the first warm-up.
    spent += is_first_pair_ ? std::min(round.elapsed(), longest_warm_up_seconds / 2) : round.elapsed();
    cost = std::min(cost, round.elapsed() / static_cast<double>(calls));
    calls = calls_within(block_seconds, cost, 8 * calls);
  }
  if (is_first_pair_) call_cost_ = cost;  // For good, so that the floors on calls do not move.
}

PairSampler::Moves PairSampler::plan_moves(const Sides<BlockTimer*>& timers, std::int64_t calls) {
  if (clock_ != Clock::own_time) return {};
  if (is_first_pair_) {
    const Sides<double> seconds{timers.base->move_memory(), timers.head->move_memory()};
    move_cost_ = std::min(seconds.base, seconds.head);
  }
  if (move_cost_ == 0) return {};
  const double block_cost = call_cost_ * static_cast<double>(calls_per_block());
  const auto affordable = static_cast<std::int64_t>(std::ceil(3 * move_cost_ / block_cost));
  // The next call finds the TLB cold, which shrinks a ratio the more, the shorter the call is beside the
  // move.
  return {.every_rounds = std::max(affordable, calls / calls_per_block() / most_moves_in_pair),
          .refills_caches = call_cost_ < move_cost_};
}

std::int64_t PairSampler::calls_per_block() const {
  return calls_within(block_seconds, call_cost_, 100'000);
}

std::int64_t PairSampler::calls_wanted() const {
  return calls_within(affordable_seconds_, call_cost_, calls_to_rule_out_stalls);
}

std::int64_t PairSampler::long_pair_calls() const {
  return calls_within(affordable_seconds_ / 2, call_cost_, calls_in_long_pair);
}

std::int64_t PairSampler::short_pair_calls() const {
  // Enough that the fewest pairs that give a verdict also meet the floor on calls.
  const auto later_pairs = static_cast<std::int64_t>(statistics::pairs_for_verdict - 1);
  const std::int64_t share = (calls_wanted() - long_pair_calls() + later_pairs - 1) / later_pairs;
  return std::max(share, calls_within(short_pair_seconds_a_side, call_cost_, 10'000'000));
}

}  // namespace kernel_gate
