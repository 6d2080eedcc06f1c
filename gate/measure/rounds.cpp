#include "gate/measure/rounds.hpp"

#include <algorithm>

#include "statistics/quantile.hpp"

namespace kernel_gate {
namespace {

constexpr double stall_factor = 3;

std::vector<double> log_ratios_of(std::span<const Round> rounds) {
  std::vector<double> ratios;
  for (const Round& round : rounds) ratios.push_back(round.log_ratio());
  return ratios;
}

double median_call(std::span<const Round> rounds, Side side) {
  std::vector<double> times;
  for (const Round& round : rounds) times.push_back(round.per_call(side));
  return statistics::median(std::move(times));
}

/// With the stalls that fell on calls that do not count.
double total_seconds(std::span<const Round> rounds, Side side) {
  const double usual = median_call(rounds, side);
  double total = 1e-12;
  for (const Round& round : rounds) {
    total += round.blocks[side].seconds;
    if (round.call_after_move[side] > stall_factor * usual) total += round.call_after_move[side] - usual;
  }
  return total;
}

}  // namespace

double share_of_stalls(std::span<const Round> rounds, Side side) {
  const double usual = median_call(rounds, side);
  double stalled = 0;
  for (const Round& round : rounds) {
    for (const double call : {round.blocks[side].longest_call, round.call_after_move[side]})
      stalled += call > stall_factor * usual ? call - usual : 0;
  }
  return stalled / total_seconds(rounds, side);
}

std::size_t count_slow_start(std::span<const Round> rounds) {
  const double settled = statistics::median(log_ratios_of(rounds.subspan(rounds.size() * 3 / 4)));
  const auto first_settled = std::ranges::find_if(
      rounds, [&](const Round& round) { return std::abs(round.log_ratio() - settled) < 0.1; });
  const auto count = static_cast<std::size_t>(first_settled - rounds.begin());
  return count >= 2 ? count : 0;
}

double change_by_uneven_calls(std::span<const Round> rounds) {
  return std::log(total_seconds(rounds, Side::head) / total_seconds(rounds, Side::base)) -
         statistics::median(log_ratios_of(rounds));
}

std::vector<Round> on_host(std::span<const Round> rounds) {
  std::vector<Round> seen(rounds.begin(), rounds.end());
  for (Round& round : seen) {
    for (const Side side : both_sides) {
      Block& block = round.blocks[side];
      if (block.wall_seconds <= 0) return {};
      block.seconds = block.wall_seconds;
      block.longest_call = block.seconds / static_cast<double>(round.calls);  // At least.
    }
  }
  return seen;
}

int find_hidden_change(std::span<const Round> rounds, std::size_t short_rounds, double band) {
  const double by_stalls = change_by_uneven_calls(rounds);
  if (std::abs(by_stalls) > band) return by_stalls > 0 ? 1 : -1;

  // From neighbours, so that a trend does not pass for noise. The factor makes it a median's standard error.
  std::vector<double> steps;
  for (std::size_t index = 1; index < rounds.size(); ++index)
    steps.push_back(std::abs(rounds[index].log_ratio() - rounds[index - 1].log_ratio()));
  const double noise = 1.3 * statistics::median(std::move(steps));
  for (std::size_t opening = short_rounds; 2 * opening <= rounds.size(); opening *= 3) {
    const double by_use = statistics::median(log_ratios_of(rounds.subspan(opening))) -
                          statistics::median(log_ratios_of(rounds.first(opening)));
    if (std::abs(by_use) > band + 2.5 * noise / std::sqrt(opening)) return by_use > 0 ? 1 : -1;
  }
  return 0;
}

}  // namespace kernel_gate
