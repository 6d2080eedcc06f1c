#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "statistics/posterior.hpp"

namespace kernel_gate::statistics {

inline constexpr std::size_t pairs_for_verdict = 5;
inline constexpr std::size_t pairs_for_confirmation = 4;
/// A mode that one process in five falls into stays unseen in so many for one run in 135.
inline constexpr std::size_t pairs_for_pass = 22;
/// What a row that is undecided by then can still count on.
inline constexpr std::size_t spare_pairs_for_pass = 8;
/// For a merge that joins a history. A row that stops as soon as it looks equivalent reads low, and too
/// roughly to show half of the band.
inline constexpr std::size_t pairs_for_history = 20;

struct Thresholds {
  double band = 0.02;         ///< Changes within this, either way, are equivalent.
  double block_above = 0.02;  ///< At least `band`. A slowdown between the two does not block.
  double probability = 0.95;  ///< What counts as credible.
};

struct Evidence {
  std::vector<Pair> pairs;  ///< In the order measured.
  /// Index of the first pair measured after the rule asked for confirmation. If it never asked, as when saved
  /// samples meet new thresholds, nothing was stopped in a slowdown's favour, and all pairs may confirm one.
  std::optional<std::size_t> confirm_from;
  bool enough_calls = true;      ///< Whether a rare stall would have shown by now.
  std::size_t comparisons = 1;   ///< How many in the run could raise a false alarm.
  std::size_t pairs_wanted = 0;  ///< For a pass. 0 where the time is only reported, and nothing rests on it.
  Mean mean = Mean::arithmetic;

  /// Of the pairs from the `first` on. Empty for fewer than two.
  [[nodiscard]] std::optional<Posterior> posterior(std::size_t first = 0) const {
    return fit_posterior(log_ratio_terms(std::span(pairs).subspan(first), mean));
  }
};

enum class Finding { faster, equivalent, slower, inconclusive };
enum class NextStep { sample, start_confirmation, stop };

struct Assessment {
  Finding finding = Finding::inconclusive;
  bool blocks = false;
  bool awaits_confirmation = false;  ///< It looks like blocking, but fresh pairs have not agreed yet.
  NextStep next = NextStep::sample;
};

/// The verdict and the stopping rule in one, so that a run and a later re-reading cannot disagree.
Assessment assess(const Evidence& evidence, const Thresholds& thresholds);

/// About how many pairs in all would move the credible interval clear of the band's nearest edge,
/// if the estimate and the spread stay as they are.
double pairs_to_settle(const Posterior& posterior, const Thresholds& thresholds);

}  // namespace kernel_gate::statistics
