#include "gate/profile/accounting.hpp"

#include <algorithm>
#include <cmath>

#include "gate/profile/roofline.hpp"
#include "gate/profile/suspects.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_ops = 30;
constexpr std::size_t most_causes = 5;
constexpr double least_share_of_cause = 0.05;
constexpr double least_standard_errors = 3;
// Processes differ by so much, however many calls each makes.
constexpr double drift_of_an_op = 0.05;
constexpr double weight_of_same_work = 1.0 / 3;

bool is_noise(const SitePair& pair, const Slowdown& slowdown) {
  const auto& [base, head] = pair.merged;
  const double change = std::abs(head.op.seconds - base.op.seconds);
  const double variance = slowdown.metric == MetricName::time ? base.host_variance + head.host_variance : 0;
  return change < least_standard_errors * std::sqrt(variance) ||
         change <
             std::min(drift_of_an_op * base.op.seconds, slowdown.added_seconds / slowdown.speed_factor / 2);
}

OpChange change_of(const SitePair& pair, const Slowdown& slowdown, bool is_on_gpu, Edits& edits) {
  OpChange change{.is_touched = edits.at(pair.side(), pair.merged[pair.side()].place.source).has_value(),
                  .input = pair.input};
  const bool is_on_device = slowdown.metric == MetricName::device_time;
  for (const Side side : both_sides) {
    const Site& site = pair.merged[side];
    Op& op = change.sides[side] = site.op;
    if (slowdown.peaks && is_on_device == is_on_gpu) op.roof = roof_of(site, *slowdown.peaks, is_on_gpu);
    if (op.roof) op.roof->limit_seconds *= slowdown.speed_factor;
    if (is_on_device && !site.device_work.empty()) op.kernel = site.device_work.front().name;
    op.seconds *= slowdown.speed_factor;
  }
  return change;
}

/// Profiles are a few calls, so where they show a larger change than was judged, they are the ones that err.
void shrink_to(double judged_seconds, std::vector<OpChange>& changes) {
  double added = 0;
  for (const OpChange& change : changes) added += change.added_seconds();
  const double kept = added > judged_seconds ? judged_seconds / added : 1;
  for (OpChange& change : changes) {
    const Side larger = change.added_seconds() > 0 ? Side::head : Side::base;
    change.sides[larger].seconds -= (1 - kept) * std::abs(change.added_seconds());
  }
}

/// The ops that have been traced to one edit.
struct Charge {
  Suspect suspect;  ///< That of the weightiest.
  double heaviest = 0;
  double weight = 0;
  double added_seconds = 0;
  std::vector<OpChange*> changes;

  void add(const Suspect& found, OpChange& change, double trust) {
    const double added_weight = trust * change.added_seconds();
    if (changes.empty() || added_weight > heaviest)
      std::tie(suspect, heaviest) = std::pair(found, added_weight);
    weight += added_weight;
    added_seconds += change.added_seconds();
    changes.push_back(&change);
  }
};

/// By edit. `changes` are those of `pairs`.
std::map<std::size_t, Charge> charge_edits(const std::vector<SitePair>& pairs, std::vector<OpChange>& changes,
                                           Suspects& suspects, const Slowdown& slowdown) {
  std::map<std::size_t, Charge> charges;
  double charged_seconds = 0;
  // The same work can take longer through caches or noise. It is only guessed at if new work explains little.
  for (const bool of_same_work : {false, true}) {
    const bool guesses = !of_same_work || 2 * charged_seconds < slowdown.added_seconds;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      if (suspects.is_only_slower(pairs[index]) != of_same_work || changes[index].added_seconds() == 0)
        continue;
      const auto suspect = suspects.find(pairs[index]);
      if (!suspect || !(guesses || suspect->is_certain)) continue;
      charges[suspect->edit].add(*suspect, changes[index], of_same_work ? weight_of_same_work : 1);
      charged_seconds += changes[index].added_seconds();
    }
  }
  return charges;
}

std::vector<Cause> list_causes(const std::map<std::size_t, Charge>& by_edit, const Slowdown& slowdown,
                               Edits& edits) {
  std::vector<const Charge*> charges;
  for (const auto& [edit, charge] : by_edit) {
    if (charge.added_seconds >= least_share_of_cause * slowdown.added_seconds) charges.push_back(&charge);
  }
  std::ranges::stable_sort(charges, std::greater(), &Charge::weight);
  std::vector<Cause> causes;
  for (const Charge* charge : std::span(charges).first(std::min(charges.size(), most_causes))) {
    for (OpChange* change : charge->changes) change->cause = causes.size();
    const auto [side, line] = edits.line_of(charge->suspect.edit, charge->suspect.statement);
    causes.push_back({line, side == Side::base, charge->suspect.is_certain, charge->added_seconds});
  }
  return causes;
}

}  // namespace

void account_for(const Slowdown& slowdown, Sides<Breakdown> breakdowns, Edits& edits,
                 Explanation& explanation) {
  for (const Side side : both_sides) {
    for (Site& site : breakdowns[side].sites) {
      if (slowdown.metric == MetricName::time) site.op.seconds = site.host_seconds;
    }
  }
  const std::vector<SitePair> pairs = pair_sites(breakdowns, edits);
  Suspects suspects(breakdowns, pairs, slowdown.kernels, edits, slowdown.is_all_in_edits);
  std::vector<OpChange>& changes = explanation.ops;
  for (const SitePair& pair : pairs) {
    OpChange& change =
        changes.emplace_back(change_of(pair, slowdown, breakdowns.head.device.has_value(), edits));
    if (suspects.is_only_slower(pair) && is_noise(pair, slowdown))
      change.sides.head.seconds = change.sides.base.seconds;
  }
  shrink_to(slowdown.added_seconds, changes);

  explanation.causes = list_causes(charge_edits(pairs, changes, suspects, slowdown), slowdown, edits);
  std::erase_if(changes, [](const OpChange& change) {
    return change.sides.base.seconds + change.sides.head.seconds == 0;
  });
  keep_largest(changes, most_ops);
}

}  // namespace kernel_gate
