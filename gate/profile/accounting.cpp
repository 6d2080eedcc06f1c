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
  std::vector<Suspect> suspects;  ///< Those of the weightiest, which start with the edit.
  double heaviest = 0;
  double weight = 0;
  double added_seconds = 0;
  std::vector<OpChange*> changes;

  void add(const std::vector<Suspect>& found, OpChange& change, double trust) {
    const double added_weight = trust * change.added_seconds();
    if (changes.empty() || added_weight > heaviest)
      std::tie(suspects, heaviest) = std::pair(found, added_weight);
    weight += added_weight;
    added_seconds += change.added_seconds();
    changes.push_back(&change);
  }
};

/// The weightiest first. `changes` are those of `pairs`.
std::vector<Charge> charge_edits(const std::vector<SitePair>& pairs, std::vector<OpChange>& changes,
                                 Suspects& suspects, const Slowdown& slowdown) {
  std::map<std::size_t, Charge> charges;
  double charged_seconds = 0;
  // The same work can take longer through caches or noise. It is only guessed at if new work explains little.
  for (const bool of_same_work : {false, true}) {
    const bool guesses = !of_same_work || 2 * charged_seconds < slowdown.added_seconds;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      if (suspects.is_only_slower(pairs[index]) != of_same_work || changes[index].added_seconds() == 0)
        continue;
      const std::vector<Suspect> found = suspects.find(pairs[index]);
      if (found.empty() || !(guesses || found.front().is_evident)) continue;
      charges[found.front().edit].add(found, changes[index], of_same_work ? weight_of_same_work : 1);
      charged_seconds += changes[index].added_seconds();
    }
  }
  std::vector<Charge> large;
  for (auto& [edit, charge] : charges) {
    if (charge.added_seconds >= least_share_of_cause * slowdown.added_seconds)
      large.push_back(std::move(charge));
  }
  std::ranges::stable_sort(large, std::greater(), &Charge::weight);
  large.resize(std::min(large.size(), most_causes));
  return large;
}

/// An edit that is found by experiment replaces the guesses.
void put_to_the_test(std::vector<Charge>& charges, std::vector<OpChange>& changes, const Slowdown& slowdown,
                     Edits& edits) {
  std::vector<Suspect> suspects;
  for (const Charge& charge : charges)
    suspects.insert(suspects.end(), charge.suspects.begin(), charge.suspects.end());
  EditSet ranked;
  for (const Suspect& suspect : suspects) ranked.push_back(suspect.edit);
  std::set<std::size_t> cleared;
  const auto proof = find_by_undoing(edits, group_for_undoing(edits, ranked), [&](const EditSet& undone) {
    const Trial trial = slowdown.try_undoing(undone);
    if (trial.result == Trial::Result::still_slow) cleared.insert(undone.begin(), undone.end());
    return trial;
  });
  if (!proof) {
    const auto is_cleared = [&](const Suspect& suspect) { return cleared.contains(suspect.edit); };
    for (Charge& charge : charges) {
      charge.suspects.front().is_certain &= !is_cleared(charge.suspects.front());
      std::ranges::stable_partition(charge.suspects, std::not_fn(is_cleared));
    }
    return;
  }
  const auto guessed = std::ranges::find(suspects, proof->edit, &Suspect::edit);
  Charge proven{.suspects = {{proof->edit, guessed == suspects.end() ? std::nullopt : guessed->statement,
                              proof->is_certain}},
                .added_seconds = proof->share * slowdown.added_seconds};
  for (OpChange& change : changes) {
    if (change.added_seconds() != 0) proven.changes.push_back(&change);
  }
  charges = {proven};
}

std::vector<Cause> list_causes(const std::vector<Charge>& charges, Edits& edits) {
  std::vector<Cause> causes;
  for (const Charge& charge : charges) {
    for (OpChange* change : charge.changes) change->cause = causes.size();
    const Suspect& suspect = charge.suspects.front();
    const auto [side, line] = edits.line_of(suspect.edit, suspect.statement);
    causes.push_back({line, side == Side::base, suspect.is_certain, charge.added_seconds});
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

  std::vector<Charge> charges = charge_edits(pairs, changes, suspects, slowdown);
  if (slowdown.try_undoing && (charges.empty() || !charges.front().suspects.front().is_evident))
    put_to_the_test(charges, changes, slowdown, edits);
  explanation.causes = list_causes(charges, edits);
  std::erase_if(changes, [](const OpChange& change) {
    return change.sides.base.seconds + change.sides.head.seconds == 0;
  });
  keep_largest(changes, most_ops);
}

}  // namespace kernel_gate
