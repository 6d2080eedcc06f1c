#include "gate/audit/speed_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "gate/result/units.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate::audit {
namespace {

constexpr double most_unseen_share = 0.05;
constexpr double least_claimed_gain = 1.02;

/// Three standard errors below the mean.
double credible_least(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  if (count < 3) return 0;
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return mean - 3 * std::sqrt(squares / (count - 1) / count);
}

}  // namespace

double usual_excess(std::vector<Excess> rounds) {
  std::ranges::sort(rounds, {}, &Excess::seconds);
  const std::size_t left_out = (rounds.size() + 5) / 10;
  Excess sum{.calls = 0};
  for (const Excess& round : std::span(rounds).subspan(left_out, rounds.size() - 2 * left_out)) {
    sum.seconds += round.seconds;
    sum.calls += round.calls;
  }
  return sum.calls == 0 ? 0 : sum.seconds / static_cast<double>(sum.calls);
}

double without_launch_gaps(const Sides<double>& queued, const Sides<double>& claimed) {
  constexpr double longest_gap_seconds = 2e-6;
  // The work that the candidate saves can be a little quicker in a queue, which would pass for a shorter gap.
  const double doubt = most_unseen_share * std::max(0.0, claimed.base - claimed.head);
  const double gap = std::clamp(queued.base - claimed.base + doubt, 0.0, longest_gap_seconds);
  return (queued.head - gap) * claimed.base / std::max(claimed.base, queued.base - gap);
}

void SpeedCheck::add_pair(const Sides<double>& claimed, double seen) {
  if (claimed.head <= 0) return;
  speedups_.push_back(claimed.base / claimed.head);
  shares_.push_back(seen / claimed.head);
}

std::optional<AuditCheck> SpeedCheck::settle(Readings& metric) const {
  const double claimed = statistics::median(speedups_);
  if (claimed < least_claimed_gain) return std::nullopt;
  const double share = std::clamp(statistics::median(shares_), 1.0, claimed);
  const bool is_overstated = share > 1 + most_unseen_share && credible_least(shares_) > 1 + most_unseen_share;
  const std::string figures =
      fmt::format("It claims {} in `{}`, and the gate's own clock bears out {}", format_speedup(claimed),
                  name_of(metric.name), format_speedup(claimed / share));
  if (!is_overstated) {
    return AuditCheck{
        Check::clock, CheckResult::pass,
        figures + (share > 1 + most_unseen_share ? ". The difference is within that clock's noise" : "")};
  }
  for (Sample& sample : metric.samples) sample.mean.head *= share;
  return AuditCheck{Check::clock, CheckResult::warn,
                    figures + (metric.name == MetricName::device_time
                                   ? ", which is reported. The GPU may be idle between its kernels"
                                   : ", which is reported")};
}

}  // namespace kernel_gate::audit
