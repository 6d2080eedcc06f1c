#include "statistics/stopping.hpp"

#include <algorithm>
#include <cmath>

namespace kernel_gate::statistics {
namespace {

// The doubt allowed shrinks with the matrix, and with every look, so that waiting cannot wear it down.
bool confirmed(const Evidence& evidence, const Thresholds& thresholds) {
  const std::size_t first = std::min(evidence.confirm_from.value_or(0), evidence.log_ratios.size());
  const auto fresh = std::span(evidence.log_ratios).subspan(first);
  if (fresh.size() < pairs_for_confirmation) return false;
  const double looks = static_cast<double>(fresh.size()) / pairs_for_confirmation;
  const double doubt =
      (1 - thresholds.probability) / (3 * std::sqrt(looks * static_cast<double>(evidence.comparisons)));
  // Only their mean must be fresh. A few pairs can agree by luck, so the spread is at least that of them all.
  const Posterior all = *fit_posterior(evidence.log_ratios);
  Posterior posterior = *fit_posterior(fresh);
  const double share = static_cast<double>(fresh.size()) / static_cast<double>(evidence.log_ratios.size());
  posterior.scale = std::max(posterior.scale, all.scale / std::sqrt(share));
  posterior.degrees_of_freedom = all.degrees_of_freedom;
  return posterior.probability_below(thresholds.block_above) <= doubt;
}

Assessment assess_suspect(const Evidence& evidence, const Thresholds& thresholds) {
  const bool blocks = confirmed(evidence, thresholds);
  const bool warns_anyway = thresholds.block_above > thresholds.band;
  const NextStep once_confirming = blocks ? NextStep::stop : NextStep::sample;
  return {.finding = blocks || warns_anyway ? Finding::slower : Finding::inconclusive,
          .blocks = blocks,
          .awaits_confirmation = !blocks,
          .next = evidence.confirm_from ? once_confirming : NextStep::start_confirmation};
}

}  // namespace

Assessment assess(const Evidence& evidence, const Thresholds& thresholds) {
  if (evidence.log_ratios.size() < pairs_for_verdict) return {};
  const Posterior posterior = *fit_posterior(evidence.log_ratios);
  const auto credible = [&](double probability) { return probability >= thresholds.probability; };

  if (credible(posterior.probability_above(thresholds.block_above)))
    return assess_suspect(evidence, thresholds);

  const double slower = posterior.probability_above(thresholds.band);
  if (credible(slower)) {
    const bool harmless =
        evidence.enough_calls && credible(posterior.probability_below(thresholds.block_above));
    return {.finding = Finding::slower, .next = harmless ? NextStep::stop : NextStep::sample};
  }

  if (!evidence.enough_calls) return {};
  const double faster = posterior.probability_below(-thresholds.band);
  if (credible(faster)) return {.finding = Finding::faster, .next = NextStep::stop};
  if (credible(1 - slower - faster)) return {.finding = Finding::equivalent, .next = NextStep::stop};
  return {};
}

double pairs_to_settle(const Posterior& posterior, const Thresholds& thresholds) {
  const double margin = std::min(std::abs(posterior.centre - std::log1p(thresholds.band)),
                                 std::abs(posterior.centre - std::log1p(-std::min(thresholds.band, 0.999))));
  const double reach = std::log1p(posterior.quantile((1 + thresholds.probability) / 2)) - posterior.centre;
  return (posterior.degrees_of_freedom + 1) * std::pow(reach / std::max(margin, 1e-9), 2);
}

}  // namespace kernel_gate::statistics
