#include "gate/measure/pair_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "statistics/quantile.hpp"

namespace kernel_gate {
namespace {

// Short enough that the machine's moods hit both sides alike.
constexpr double block_seconds = 1e-3;
constexpr double most_stretch = 8;
constexpr double short_pair_seconds_a_side = 30e-3;
constexpr double brief_pair_seconds_a_side = 5e-3;
constexpr double longest_warm_up_seconds = 0.5;
// An idle GPU needs time to raise its clocks.
constexpr double shortest_gpu_warm_up_seconds = 20e-3;
constexpr int steady_rounds = 3;
// One such call settles the caches and the branch predictors.
constexpr double slow_call_seconds = 5e-3;
constexpr std::int64_t most_moves_in_pair = 17;
constexpr std::int64_t fewest_calls_in_pair = 12;
constexpr std::int64_t fewest_even_calls_in_brief_pair = 4;
constexpr std::int64_t calls_for_frequent_stalls = 64;
// For each second that a long run is to take. Slow calls get the least, as far as the budget allows.
constexpr double most_long_run_calls = 10'000;
constexpr double least_long_run_calls = 200;
constexpr std::int64_t parts_of_long_run = 4;

std::int64_t calls_within(double seconds, double call_cost, std::int64_t most) {
  return static_cast<std::int64_t>(
      std::clamp(seconds / std::max(call_cost, 1e-9), 1.0, static_cast<double>(most)));
}

/// From what a side held after each part of a run. A cache that fills, or an allocator that grows once, adds
/// nothing in some part.
BytesByPlace steady_growth(const std::vector<BytesByPlace>& held) {
  BytesByPlace growth;
  if (held.size() < parts_of_long_run) return growth;
  for (const auto& [place, unused] : held.front()) {
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t part = 1; part < held.size(); ++part)
      least = std::min(least, held[part].at(place) - held[part - 1].at(place));
    growth[place] = std::max(0.0, least) * parts_of_long_run;
  }
  return growth;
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
      elapsed_[side] += round.blocks[side].elapsed;
    }
    if (round.blocks.base.waits_for_itself || round.blocks.head.waits_for_itself) {
      for (const Side side : both_sides) round.blocks[side].seconds = round.blocks[side].wall_seconds;
    }
    calls_made_ += calls + (refills ? 1 : 0);
    return round;
  }

  /// At least `calls`, unless they take `most_seconds`. Only a first pair has such a limit: stopping by the
  /// clock would favour pairs without a stall.
  std::vector<Round> run(std::int64_t calls, std::int64_t calls_per_block, const Moves& moves = {},
                         double most_seconds = HUGE_VAL) {
    rounds_ = 0;
    std::vector<Round> rounds;
    // Or a periodic stall could always fall on an uncounted call.
    const auto phase = static_cast<std::int64_t>(random_());
    for (std::int64_t done = 0; done < calls && most_seconds > 0; done += calls_per_block) {
      const bool is_due = moves.every_rounds > 0 && (rounds_ + phase) % moves.every_rounds == 0;
      rounds.push_back(next(calls_per_block, is_due ? &moves : nullptr));
      most_seconds -= rounds.back().elapsed();
    }
    return rounds;
  }

  [[nodiscard]] std::int64_t calls_made() const { return calls_made_; }
  [[nodiscard]] const Sides<double>& elapsed() const { return elapsed_; }

 private:
  Sides<BlockTimer*> timers_;
  Clock clock_;
  Random& random_;
  Side leader_ = Side::base;
  std::int64_t rounds_ = 0;
  std::int64_t calls_made_ = 0;
  Sides<double> elapsed_;
};

Sample PairSampler::sample(const Sides<BlockTimer*>& timers, Random& random) {
  Alternation alternation(timers, clock_, random);
  // It may compile or fault pages in, and says nothing about later calls.
  if (makes_first_call_) alternation.next(1);
  for (const Side side : both_sides) timers[side]->called_once();
  warm_up(alternation);
  for (const Side side : both_sides) timers[side]->warmed_up();
  if (is_first_pair_) is_vouched_for_ = vouched_calls_ >= long_run_calls();

  // Every process counts its calls from zero, so a fixed window would meet a periodic stall in one phase
  // only.
  const auto jitter = [&] {
    return has_stalls_ ? static_cast<std::int64_t>(random() % (stall_calls() / 2 + 1)) : 0;
  };
  alternation.run(std::max<std::int64_t>(0, slow_start_calls_ - alternation.calls_made()) + jitter(),
                  calls_per_block());
  const Sides<double> elapsed_before = alternation.elapsed();
  const auto calls_before = static_cast<double>(alternation.calls_made());

  const std::int64_t calls = std::max(short_pair_calls(), has_stalls_ ? stall_calls() + jitter() : 1);
  const Moves moves = plan_moves(timers, calls);
  latest_hidden_change_.reset();
  const std::vector<Round> rounds =
      wants_long_run() ? run_long(alternation, timers, std::max(calls, long_run_calls() + jitter()), moves)
                       : alternation.run(calls, calls_per_block(), moves);
  is_first_pair_ = false;

  Sample sample;
  for (const Round& round : rounds) sample.calls += round.calls;
  for (const Side side : both_sides) {
    double elapsed = 0;
    for (const Round& round : rounds) {
      sample.mean[side] += round.blocks[side].seconds / static_cast<double>(sample.calls);
      elapsed += round.blocks[side].elapsed / static_cast<double>(sample.calls);
    }
    // A quarter is for the noise of slow calls.
    start_seconds_[side] = std::max(0.0, elapsed_before[side] - 1.25 * calls_before * elapsed);
  }
  return sample;
}

std::vector<Round> PairSampler::run_long(Alternation& alternation, const Sides<BlockTimer*>& timers,
                                         std::int64_t calls, const Moves& moves) {
  const std::int64_t parts = std::min(parts_of_long_run, calls);
  const std::int64_t part_calls = (calls + parts - 1) / parts;
  const auto run_part = [&](std::int64_t count) {
    // Stalls and growth can make it a thousand times as long as warm-up promised.
    const double most_seconds = std::max(long_run_.seconds / 2, 3 * call_cost_ * static_cast<double>(count));
    return alternation.run(count, calls_per_block(), moves, is_first_pair_ ? most_seconds : HUGE_VAL);
  };
  const std::int64_t calls_before = alternation.calls_made();
  std::vector<Round> rounds = run_part(is_first_pair_ ? std::max(part_calls, stall_calls()) : part_calls);
  if (const std::size_t slow_rounds = is_first_pair_ ? count_slow_start(rounds) : 0) {
    slow_start_calls_ = calls_before + static_cast<std::int64_t>(slow_rounds + 1) * calls_per_block();
    rounds.erase(rounds.begin(), rounds.begin() + static_cast<std::ptrdiff_t>(slow_rounds));
    std::ranges::copy(
        alternation.run(static_cast<std::int64_t>(slow_rounds) * calls_per_block(), calls_per_block(), moves),
        std::back_inserter(rounds));
  }
  Sides<std::vector<BytesByPlace>> held;
  for (std::int64_t part = 0; part < parts; ++part) {
    if (part > 0) std::ranges::copy(run_part(part_calls), std::back_inserter(rounds));
    for (const Side side : both_sides) held[side].push_back(timers[side]->held_memory());
  }
  if (is_first_pair_) {
    affordable_long_calls_ = std::ssize(rounds) * calls_per_block();
    for (const Side side : both_sides) kept_memory_[side] = steady_growth(held[side]);
  }
  review_long_run(rounds);
  return rounds;
}

void PairSampler::review_long_run(const std::vector<Round>& rounds) {
  for (const Side side : both_sides)
    has_stalls_ = has_stalls_ || share_of_stalls(rounds, side) > long_run_.band;
  const auto short_rounds =
      static_cast<std::size_t>(std::max<std::int64_t>(1, short_pair_calls() / calls_per_block()));
  count_long_run(find_hidden_change(rounds, short_rounds, long_run_.band));
  if (!is_first_pair_) return;
  has_even_calls_ = std::abs(change_by_uneven_calls(rounds)) < long_run_.band / 4;
  // Half of the band, since tracing the device adds to the host's time and so dilutes a change.
  const std::vector<Round> host = long_run_.host_band > 0 ? on_host(rounds) : std::vector<Round>{};
  const auto stalls = [&](Side side) { return share_of_stalls(host, side) > long_run_.host_band; };
  if (!host.empty() && std::ranges::none_of(both_sides, stalls) &&
      find_hidden_change(host, short_rounds, long_run_.host_band / 2) == 0)
    steady_calls_on_host_ = affordable_long_calls_;
}

void PairSampler::count_long_run(int hidden_change) {
  latest_hidden_change_ = hidden_change;
  ++long_runs_;
  if (std::abs(hidden_changes_) < 2) hidden_changes_ += hidden_change;
}

bool PairSampler::wants_long_run() const {
  if (long_run_.seconds <= 0 || is_vouched_for_) return false;
  return long_runs_ == 0 || std::abs(hidden_changes_) >= (long_runs_ < 3 ? 1 : 2);
}

void PairSampler::learn_from(const PairSampler& copy) {
  if (is_first_pair_) {
    *this = copy;
    raises_clocks_ = makes_first_call_ = true;
  } else if (copy.latest_hidden_change_) {
    count_long_run(*copy.latest_hidden_change_);
  }
  has_stalls_ = has_stalls_ || copy.has_stalls_;
}

void PairSampler::warm_up(Alternation& alternation) {
  if (call_cost_ >= longest_warm_up_seconds) return;

  constexpr double unknown = std::numeric_limits<double>::infinity();
  const double shortest = clock_ == Clock::own_time || clock_ == Clock::wall_time || !raises_clocks_
                              ? 0
                              : shortest_gpu_warm_up_seconds;
  Sides<double> best{unknown, unknown};
  double cost = unknown;
  double spent = 0;
  std::int64_t calls = 1;
  // The first pair finds out how long calls go on getting much faster, and later ones need not wait again.
  const int steady_wanted = is_first_pair_ ? steady_rounds : static_cast<int>(call_cost_ < slow_call_seconds);
  const auto is_warm = [&](int steady) {
    return spent > shortest && steady >= steady_wanted && alternation.calls_made() >= calls_to_speed_up_;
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
  if (!is_first_pair_) return;
  call_cost_ = cost;  // For good, so that the floors on calls do not move.
  stretch_ = std::clamp(std::floor(best.base / std::max(best.head, 1e-9)), least_stretch_, most_stretch);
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
  return calls_within(stretch_ * block_seconds, call_cost_, 100'000);
}

std::int64_t PairSampler::calls_wanted() const {
  if (is_vouched_for_) return 0;
  return long_run_calls() * (hidden_changes_ == 0 ? 1 : 3);
}

std::int64_t PairSampler::long_run_calls() const {
  const auto scaled = [&](double calls) {
    return 1 + static_cast<std::int64_t>(calls * long_run_.seconds - 0.5);
  };
  const std::int64_t planned = std::max(
      {calls_within(long_run_.seconds, call_cost_, scaled(most_long_run_calls)),
       calls_within(affordable_seconds_ / 2, call_cost_, scaled(least_long_run_calls)), stall_calls()});
  return std::min(planned, affordable_long_calls_);
}

std::int64_t PairSampler::stall_calls() const {
  return calls_within(affordable_seconds_ / 2, call_cost_, calls_for_frequent_stalls);
}

std::int64_t PairSampler::short_pair_calls() const {
  const bool is_brief = is_brief_ && !has_stalls_;
  const bool few_will_do = is_brief && (has_even_calls_ || is_vouched_for_);
  return std::max(
      calls_within(affordable_seconds_ / 20, call_cost_,
                   few_will_do ? fewest_even_calls_in_brief_pair : fewest_calls_in_pair),
      calls_within(is_brief ? brief_pair_seconds_a_side : short_pair_seconds_a_side, call_cost_, 10'000'000));
}

}  // namespace kernel_gate
