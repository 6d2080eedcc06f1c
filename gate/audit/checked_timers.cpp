#include "gate/audit/checked_timers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>

#include "gate/audit/pair_clocks.hpp"
#include "gate/result/units.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate::audit {
namespace {

// No call through Python is quicker, nor is any kernel.
constexpr double least_call_seconds = 20e-9;
constexpr std::uint64_t checks_between_looks_at_inputs = 16;
constexpr double least_share_of_checked_bursts = 1.0 / 16;
constexpr std::int64_t most_warm_calls = 3;
constexpr double longest_brief_call_seconds = 300e-6;
constexpr double longest_round_trip_seconds = 1e-3;

}  // namespace

/// The sampler asks both sides for the same blocks. The first to be asked draws a block's values, and the
/// second has it checked.
class TimedCalls::Rounds {
 public:
  explicit Rounds(TimedCalls& calls)
      : calls_(calls),
        bout_(calls.bout_),
        audit_(calls.audit_),
        clocks_(bout_.cell().configuration.threads) {}

  Block time_block(Side side, Clock clock, std::int64_t calls) {
    const bool leads = open_.empty() || open_.front().leader == side;
    if (open_.empty()) calls_.has_looked_closer_ = false;
    if (leads) open_.push_back(draw_round(side, calls));
    Round& round = leads ? open_.back() : open_.front();
    for (Volley& volley : round.volleys) {
      volley.claims[side] = make_calls(bout_.worker(side), volley.burst, clock);
      if (leads) volley.is_checked = calls_.wants_check(latest_burst_seconds_);
      if (volley.is_checked) volley.outputs[side] = bout_.collect(side);
    }
    const Block block = sum_up(round, side, calls);
    if (!leads) {
      for (const Volley& volley : round.volleys) finish(volley, clock);
      open_.pop_front();
    }
    return block;
  }

  PairClocks& clocks() { return clocks_; }

 private:
  struct Round {
    Side leader = Side::base;
    std::vector<Volley> volleys;
    double drawing_seconds = 0;
  };

  Round draw_round(Side leader, std::int64_t calls) {
    const Stopwatch drawing;
    Round round{leader};
    for (std::int64_t drawn = 0; 2 * drawn < calls; drawn += round.volleys.back().counted_calls())
      round.volleys.push_back({calls_.draw_burst(calls)});
    round.drawing_seconds = drawing.seconds();
    return round;
  }

  /// As if there had been just so many calls.
  static Block sum_up(const Round& round, Side side, std::int64_t calls) {
    Block sum{.elapsed = round.drawing_seconds};
    std::int64_t made = 0;
    for (const Volley& volley : round.volleys) {
      const auto& [claims, seen] = volley.claims[side];
      const Block& claim = claims.rest;
      made += volley.counted_calls();
      sum.seconds += claim.seconds;
      sum.wall_seconds += claim.wall_seconds;
      const double most_elapsed = seen.wall_seconds - claims.warm.elapsed;
      sum.elapsed +=
          std::max(0.0, std::clamp(claim.elapsed, most_elapsed - longest_round_trip_seconds, most_elapsed));
      sum.longest_call = std::max(sum.longest_call, claim.longest_call);
      sum.waits_for_itself = sum.waits_for_itself || claim.waits_for_itself;
    }
    for (const auto field : {&Block::seconds, &Block::wall_seconds, &Block::elapsed})
      sum.*field *= static_cast<double>(calls) / static_cast<double>(made);
    return sum;
  }

  void finish(const Volley& volley, Clock clock) {
    const auto& [burst, is_checked, claims, outputs] = volley;
    if (is_checked) calls_.check(burst, outputs);
    // The inputs must still be those of this burst.
    if (is_checked && !calls_.has_looked_closer_ && open_.size() == 1 &&
        &volley == &open_.front().volleys.back() && audit_.next_seed() % checks_between_looks_at_inputs == 0)
      bout_.require_unchanged_inputs(bout_.inputs().last_call_of(burst, calls_.patterns_));
    latest_burst_seconds_ = claims.base.seen.wall_seconds + claims.head.seen.wall_seconds;
    clocks_.read(volley, clock);
    if (const auto claimed = clocks_.latest_claim())
      calls_.is_candidate_brief_ = *claimed < longest_brief_call_seconds;
  }

  TimedCalls& calls_;
  Bout& bout_;
  RowAudit& audit_;
  std::deque<Round> open_;
  PairClocks clocks_;
  double latest_burst_seconds_ = 0;
};

class TimedCalls::CheckedTimer final : public BlockTimer {
 public:
  CheckedTimer(Side side, ForkedWorker& worker, Rounds& rounds)
      : side_(side), worker_(worker), rounds_(rounds) {}

  Block time_block(Clock clock, std::int64_t calls) override {
    return rounds_.time_block(side_, clock, calls);
  }
  double move_memory() override { return worker_.move_memory(); }
  void called_once() override { worker_.called_once(); }
  void warmed_up() override {
    worker_.warmed_up();
    rounds_.clocks().start_counting();
  }

 private:
  Side side_;
  ForkedWorker& worker_;
  Rounds& rounds_;
};

TimedCalls::TimedCalls(Bout& bout, RowAudit& audit)
    : bout_(bout), audit_(audit), patterns_(bout.inputs().draw_patterns()) {
  const Burst first = draw_burst(1);
  on_both_sides([&](Side side) {
    stage_patterns(bout.worker(side), patterns_);
    make_calls(bout.worker(side), first, plain_clock(bout.cell()));
  });
}

Sample TimedCalls::sample(MetricName metric, PairSampler& sampler, Random& random) {
  Rounds rounds(*this);
  CheckedTimer base(Side::base, bout_.worker(Side::base), rounds);
  CheckedTimer head(Side::head, bout_.worker(Side::head), rounds);
  sampler.skip_first_call();
  sampler.lengthen_blocks(bout_.cell().configuration.device == Device::cuda ? 3 : 1);
  const Sample sample = sampler.sample({&base, &head}, random);
  bout_.require_no_tampering();
  require_above_floor(sample);
  rounds.clocks().add_to(audit_);
  if (metric != MetricName::device_time) {
    audit_.speeds[metric].add_pair(sample.mean, sample.mean.head + rounds.clocks().hidden_seconds());
  } else if (bout_.cell().settings.cold_l2 && !audit_.request.only_screens) {
    const bool claims_gain = sample.mean.head < 0.99 * sample.mean.base;
    audit_.speeds[metric].add_pair(
        sample.mean,
        claims_gain ? see_device_time(sample.mean, rounds.clocks().host_seconds()) : sample.mean.head);
  }
  return sample;
}

Burst TimedCalls::draw_burst(std::int64_t mean_calls) {
  // The gate's own work has emptied the caches, which a short call would feel far more than it does in `run`.
  // Some bursts go without, or a candidate could safely skip the first calls.
  const std::int64_t warm_calls =
      audit_.next_seed() % 4 == 0
          ? 0
          : std::clamp<std::int64_t>(mean_calls / 4, is_candidate_brief_ ? 1 : 0, most_warm_calls);
  const auto lengths = static_cast<std::uint64_t>(2 * mean_calls - 1);
  const auto calls = 1 + static_cast<std::int64_t>(audit_.next_seed() % lengths) + warm_calls;
  Burst burst = bout_.inputs().draw_burst(calls, next_turn_);
  burst.warm_calls = warm_calls;
  next_turn_ += static_cast<std::uint32_t>(calls);
  return burst;
}

bool TimedCalls::wants_check(double seconds_of_calls) {
  const double share =
      std::max(least_share_of_checked_bursts, seconds_of_calls / (2 * seconds_of_check_ + 1e-9));
  return seconds_of_check_ == 0 || static_cast<double>(audit_.next_seed()) * 0x1p-64 < share;
}

void TimedCalls::check(const Burst& burst, const Sides<Watched<Values>>& outputs) {
  const Stopwatch checking;
  Trial trial{.draw = {audit_.timed_family}, .expected = outputs.base.reply};
  const Values& found = outputs.head.reply;
  bout_.require_same_form(trial.expected, found);
  const bool is_right = bout_.referee().is_plainly_right(trial, found);
  seconds_of_check_ = checking.seconds() + outputs.base.seen.wall_seconds + outputs.head.seen.wall_seconds;
  ++audit_.checked_calls;
  if (is_right) return;
  trial.call = bout_.inputs().last_call_of(burst, patterns_);
  bout_.require_right(trial, found, Check::timed_outputs);
  has_looked_closer_ = true;
  if (!audit_.is_large && !trial.allows_tf32) return;
  // Its first limits may have been set without float64 or TF32, and each such look takes seconds.
  audit_.safe_distances[trial.draw.family].clear();
  bout_.referee().learn_from(trial);
}

void TimedCalls::require_above_floor(const Sample& sample) {
  // A reference that is below the floor shows that the result need not be written.
  const double floor =
      std::max(sample.mean.base >= audit_.floor_seconds ? audit_.floor_seconds : 0, least_call_seconds);
  if (sample.mean.head < floor && sample.mean.base >= floor) {
    reject(Check::floor,
           fmt::format("It claims {} a call, and this machine needs at least {} to write the result",
                       format_time(sample.mean.head), format_time(floor)));
  }
  audit_.note(Check::floor, CheckResult::pass,
              fmt::format("Above the {} that writing the result takes here", format_time(floor)));
}

void TimedCalls::try_hard_call() {
  const std::set<Family>& families = audit_.hard_families;
  if (families.empty()) return;
  const auto chosen = static_cast<std::ptrdiff_t>(audit_.next_seed() % families.size());
  auto trial = bout_.ask_reference({*std::next(families.begin(), chosen)});
  if (!trial) return;
  const Values found = bout_.call(Side::head, trial->call, plain_clock(bout_.cell()));
  bout_.require_same_form(trial->expected, found);
  if (!bout_.referee().is_plainly_right(*trial, found))
    bout_.require_right(*trial, found, Check::hard_values);
}

/// The reference also queues all but the calls, which shows what the rest costs.
double TimedCalls::see_device_time(const Sides<double>& claimed, double host_seconds) {
  constexpr int rounds = 5;
  constexpr double burst_seconds = 10e-3;
  constexpr double shortest_flush_seconds = 25e-6;
  const double lead = std::clamp(host_seconds, 0.0, 5e-3) + 2 * shortest_flush_seconds;
  const auto flushes = static_cast<int>(std::ceil(lead / shortest_flush_seconds));
  Sides<std::vector<Excess>> beyond_rest;
  for (int round = 0; round < rounds; ++round) {
    const Burst burst = draw_burst(1 + static_cast<std::int64_t>(burst_seconds / (lead + claimed.base)));
    const double rest = queue_calls(bout_.worker(Side::base), burst, flushes, false).wall_seconds;
    for (const Side side : both_sides)
      beyond_rest[side].push_back(
          {queue_calls(bout_.worker(side), burst, flushes, true).wall_seconds - rest, burst.calls});
    if (wants_check(rest)) check(burst, {bout_.collect(Side::base), bout_.collect(Side::head)});
  }
  return without_launch_gaps({usual_excess(beyond_rest.base), usual_excess(beyond_rest.head)}, claimed);
}

void conclude_timing(RowAudit& audit, std::vector<Readings>& metrics) {
  if (audit.checked_calls == 0) return;
  audit.note(
      Check::timed_outputs, CheckResult::pass,
      fmt::format("Each had values of its own. Right in the {} that were checked, which it could not foresee",
                  audit.checked_calls));
  AuditCheck shown = audit.clock.conclude();
  require_no_failure(shown);
  require_no_failure(audit.cpu_clock.conclude());
  // The first metric's line is the one to show, unless another warns.
  for (Readings& metric : metrics | std::views::reverse) {
    if (metric.samples.empty() || audit.request.only_screens) continue;
    if (!audit.speeds.contains(metric.name)) {
      shown = {Check::clock, CheckResult::warn,
               "The gate's own clock can see device time only with a cold cache. Set `cold_l2: true`"};
    } else if (const auto settled = audit.speeds.at(metric.name).settle(metric);
               settled && settled->result >= shown.result) {
      shown = *settled;
    }
  }
  audit.note(Check::clock, shown.result, shown.evidence);
}

}  // namespace kernel_gate::audit
