#include "gate/audit/clock_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate::audit {
namespace {

constexpr double share_of_copying = 0.2;
constexpr double share_of_claim = 0.1;
constexpr double looseness_for_one_pair = 4;
constexpr std::size_t fewest_telling_rounds = 8;
constexpr std::size_t fewest_telling_pairs = 4;

template <typename Item, typename Field>
double quantile_of(const std::vector<Item>& items, Field field, double share) {
  std::vector<double> values;
  for (const Item& item : items) values.push_back(item.*field);
  return statistics::sample_quantile(std::move(values), share);
}

}  // namespace

AuditCheck ClockCheck::add_pair(const std::vector<ClockReading>& rounds) {
  std::vector<Gap> gaps;
  Gap mean;
  for (const auto& [claimed, seen] : rounds) {
    const double copying = std::max(0.0, seen.base - claimed.base);
    const Gap& gap = gaps.emplace_back(Gap{claimed.head, copying, seen.head - claimed.head - copying});
    for (const auto field : {&Gap::claimed, &Gap::copying, &Gap::hidden})
      mean.*field += gap.*field / static_cast<double>(rounds.size());
  }
  if (!rounds.empty()) pairs_.push_back(mean);
  if (rounds.size() < fewest_telling_rounds) return {Check::clock};
  return judge({mean.claimed, mean.copying, quantile_of(gaps, &Gap::hidden, 0.25)}, looseness_for_one_pair,
               0);
}

AuditCheck ClockCheck::conclude() const {
  if (pairs_.empty()) return {Check::clock, CheckResult::pass, "It claims no gain in device time"};
  // One stall of the machine decides a pair's mean.
  if (pairs_.size() < fewest_telling_pairs)
    return {Check::clock, CheckResult::pass, "No pair plainly hides work"};
  // The reference's side shows how busy the machine is, and the candidate has no say in it.
  const double scatter = quantile_of(pairs_, &Gap::copying, 0.75) - quantile_of(pairs_, &Gap::copying, 0.25);
  // Means, or time could hide in one call of many; and nearly all pairs, since a busy machine spoils some.
  return judge({quantile_of(pairs_, &Gap::claimed, 0.5), quantile_of(pairs_, &Gap::copying, 0.5),
                quantile_of(pairs_, &Gap::hidden, 0.1)},
               1, 2 * scatter);
}

AuditCheck ClockCheck::judge(const Gap& gap, double looseness, double noise) const {
  const double margin =
      noise + looseness * (copy_allowance_ * share_of_copying * gap.copying + share_of_claim * gap.claimed);
  if (gap.hidden > margin) {
    return {Check::clock, CheckResult::fail,
            fmt::format(
                "It claims {} a call, but by the gate's clock it takes {} more. Do all the work within `run`",
                format_time(gap.claimed), format_time(gap.hidden))};
  }
  return {Check::clock, CheckResult::pass,
          fmt::format("The gate's clock bears out {} a call, to within {}", format_time(gap.claimed),
                      format_time(margin))};
}

}  // namespace kernel_gate::audit
