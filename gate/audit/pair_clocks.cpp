#include "gate/audit/pair_clocks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"

namespace kernel_gate::audit {
namespace {

// A process takes a moment to stop.
constexpr double most_idle_seconds_a_request = 200e-6;
constexpr double most_idle_seconds = 0.02;
constexpr double unevenness_of_requests = 15e-6;  // Between a long burst and a short one, in seconds.

}  // namespace

void require_no_failure(const AuditCheck& entry) {
  if (entry.result == CheckResult::fail) reject(entry.check, entry.evidence);
}

void PairClocks::read(const Volley& volley, Clock clock) {
  requests_ += volley.is_checked ? 2 : 1;
  idle_seconds_ += volley.claims.head.seen.idle_seconds + volley.outputs.head.seen.idle_seconds;
  if (clock != Clock::cupti && clock != Clock::cuda_events) return read_host_clocks(volley, clock);
  for (const Side side : both_sides) {
    const Block& claim = volley.claims[side].reply.rest;
    host_[side].push_back({(clock == Clock::cupti ? claim.wall_seconds : claim.elapsed) - claim.seconds,
                           volley.counted_calls()});
  }
}

void PairClocks::read_host_clocks(const Volley& volley, Clock clock) {
  const auto calls = static_cast<double>(volley.burst.calls);
  const bool takes_wall_time = clock != Clock::own_time || volley.claims.base.reply.rest.waits_for_itself ||
                               volley.claims.head.reply.rest.waits_for_itself;
  const auto by_clock = takes_wall_time ? &Seen::wall_seconds : &Seen::own_seconds;
  const auto claimed_by =
      clock == Clock::own_time && takes_wall_time ? &Block::wall_seconds : &Block::seconds;
  const auto cold_start = [&](Side side) {
    const auto& [warm, rest] = volley.claims[side].reply;
    return warm.*claimed_by - rest.*claimed_by * static_cast<double>(volley.burst.warm_calls) /
                                  static_cast<double>(volley.counted_calls());
  };
  ClockReading reading;
  Sides<double> cpu_seconds;
  Sides<double> beyond_claim;
  for (const Side side : both_sides) {
    auto [claims, seen] = volley.claims[side];
    const double claimed = claims.warm.*claimed_by + claims.rest.*claimed_by;
    beyond_claim[side] = seen.*by_clock - claimed;
    seen += volley.outputs[side].seen;
    reading.claimed[side] = claimed / calls;
    reading.seen[side] = seen.*by_clock / calls;
    cpu_seconds[side] = seen.cpu_seconds / calls;
  }
  readings_.push_back(reading);
  hidden_.push_back({beyond_claim.head - beyond_claim.base - unevenness_of_requests, volley.burst.calls});
  colder_starts_.push_back({cold_start(Side::head) - cold_start(Side::base), volley.burst.calls});
  if (clock == Clock::own_time && threads_ == 1 && cpu_seconds.base > 0)
    cpu_readings_.push_back({reading.claimed, cpu_seconds});
}

void PairClocks::start_counting() {
  readings_.clear();
  cpu_readings_.clear();
  hidden_.clear();
  colder_starts_.clear();
}

void PairClocks::add_to(RowAudit& audit) const {
  if (idle_seconds_ > most_idle_seconds + most_idle_seconds_a_request * static_cast<double>(requests_))
    reject(Check::clock, fmt::format("It worked for {} while it was suspended", format_time(idle_seconds_)));
  require_no_failure(audit.clock.add_pair(readings_));
  require_no_failure(audit.cpu_clock.add_pair(cpu_readings_));
}

std::optional<double> PairClocks::latest_claim() const {
  if (readings_.empty()) return std::nullopt;
  return readings_.back().claimed.head;
}

double PairClocks::hidden_seconds() const {
  // A start that is claimed to be colder than the reference's would be a place to hide time.
  return usual_excess(hidden_) + std::max(0.0, usual_excess(colder_starts_));
}

double PairClocks::host_seconds() const {
  return std::max(usual_excess(host_.base), usual_excess(host_.head));
}

}  // namespace kernel_gate::audit
