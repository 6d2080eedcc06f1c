#include "statistics/stopping.hpp"

#include <algorithm>
#include <cmath>

namespace kernel_gate::statistics {
namespace {

// It shrinks with every look, so that waiting cannot wear it down.
double doubt_allowed(const Thresholds& thresholds, double looks) {
  return (1 - thresholds.probability) / (3 * std::sqrt(looks));
}

bool is_failure_confirmed(const Evidence& evidence, const Posterior& all, const Thresholds& thresholds) {
  const std::size_t first = std::min(evidence.confirm_from.value_or(0), evidence.pairs.size());
  const auto fresh = std::span(evidence.pairs).subspan(first);
  if (fresh.size() < pairs_for_confirmation) return false;
  const double looks = static_cast<double>(fresh.size() * evidence.comparisons) / pairs_for_confirmation;
  // Only their mean must be fresh. A few pairs can agree by luck, so the spread is at least that of them all.
  Posterior posterior = *evidence.posterior(first);
  const double share = static_cast<double>(fresh.size()) / static_cast<double>(evidence.pairs.size());
  posterior.scale = std::max(posterior.scale, all.scale / std::sqrt(share));
  posterior.degrees_of_freedom = all.degrees_of_freedom;
  return posterior.probability_below(thresholds.block_above) <= doubt_allowed(thresholds, looks);
}

/// One false pass is not made likelier by the other rows, so the matrix does not count here.
bool is_pass_confirmed(const Evidence& evidence, const Posterior& all, const Thresholds& thresholds) {
  if (!evidence.enough_calls || evidence.pairs.size() < evidence.pairs_wanted) return false;
  if (evidence.pairs_wanted == 0) return true;
  const double looks = std::max(1.0, static_cast<double>(evidence.pairs.size()) / pairs_for_pass);
  return all.probability_above(thresholds.block_above) <= doubt_allowed(thresholds, looks);
}

/// A gain passes on either side of the band's edge, which more pairs might never tell apart. It gets the
/// likelier verdict, once it is surely a gain, or surely one of half the band.
std::optional<Finding> settle_gain(const Evidence& evidence, const Posterior& all,
                                   const Thresholds& thresholds) {
  const std::size_t pairs = evidence.pairs.size();
  if (evidence.pairs_wanted == 0 || pairs < evidence.pairs_wanted + spare_pairs_for_pass) return std::nullopt;
  const bool is_beyond = all.quantile(0.5) < -thresholds.band;
  const double doubt = all.probability_above(is_beyond ? -thresholds.band / 2 : 0);
  if (doubt > doubt_allowed(thresholds, static_cast<double>(pairs))) return std::nullopt;
  return is_beyond ? Finding::faster : Finding::equivalent;
}

Assessment assess_suspect(const Evidence& evidence, const Posterior& all, const Thresholds& thresholds) {
  const bool blocks = is_failure_confirmed(evidence, all, thresholds);
  const NextStep once_confirming = blocks ? NextStep::stop : NextStep::sample;
  return {.finding = Finding::slower,
          .blocks = blocks,
          .awaits_confirmation = !blocks,
          .next = evidence.confirm_from ? once_confirming : NextStep::start_confirmation};
}

}  // namespace

Assessment assess(const Evidence& evidence, const Thresholds& thresholds) {
  if (evidence.pairs.size() < pairs_for_verdict) return {};
  const Posterior posterior = *evidence.posterior();
  const auto credible = [&](double probability) { return probability >= thresholds.probability; };

  if (credible(posterior.probability_above(thresholds.block_above)))
    return assess_suspect(evidence, posterior, thresholds);

  const bool may_pass = is_pass_confirmed(evidence, posterior, thresholds);
  const double slower = posterior.probability_above(thresholds.band);
  if (credible(slower)) {
    const bool harmless = may_pass && credible(posterior.probability_below(thresholds.block_above));
    return {.finding = Finding::slower, .next = harmless ? NextStep::stop : NextStep::sample};
  }

  if (!may_pass) return {};
  const double faster = posterior.probability_below(-thresholds.band);
  if (credible(faster)) return {.finding = Finding::faster, .next = NextStep::stop};
  if (credible(1 - slower - faster)) return {.finding = Finding::equivalent, .next = NextStep::stop};
  if (const auto gain = settle_gain(evidence, posterior, thresholds))
    return {.finding = *gain, .next = NextStep::stop};
  return {};
}

double pairs_to_settle(const Posterior& posterior, const Thresholds& thresholds) {
  const double margin = std::min(std::abs(posterior.centre - std::log1p(thresholds.band)),
                                 std::abs(posterior.centre - std::log1p(-std::min(thresholds.band, 0.999))));
  const double reach = std::log1p(posterior.quantile((1 + thresholds.probability) / 2)) - posterior.centre;
  return (posterior.degrees_of_freedom + 1) * std::pow(reach / std::max(margin, 1e-9), 2);
}

}  // namespace kernel_gate::statistics
