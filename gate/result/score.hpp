#pragma once

#include <array>

#include "gate/result/optimization.hpp"

// How the samples for a set of problems did.
namespace kernel_gate {

struct ScoredSample {
  std::string file;
  std::optional<Decision> decision;  ///< Empty if it could not be checked.
  std::string check;                 ///< The one that rejected it.
  std::string reason;
  std::optional<Speedup> speedup;  ///< Only if it was accepted.
  std::optional<double>
      over_compiled;  ///< The same over the reference under torch.compile, if that was timed.
  bool is_credibly_faster = false;
};

struct ScoredProblem {
  std::string file;
  std::vector<ScoredSample> samples;
};

/// In each figure, every problem counts the same, with the mean over its samples. One without any has failed.
struct Score {
  static constexpr std::array usual_bars{1.0, 1.5, 2.0};

  Machine machine;
  std::vector<ScoredProblem> problems;
  std::vector<std::string> warnings;

  [[nodiscard]] double share_correct() const;
  [[nodiscard]] double share_credibly_faster() const;
  /// KernelBench's fast_p: the share that is correct, and whose estimated speed-up is above `bar`.
  [[nodiscard]] double share_faster_than(double bar) const;
  /// Of the speed-ups, with 1 for each failure.
  [[nodiscard]] double geometric_mean() const;
  /// The same over torch.compile, with 1 for each sample that has no such figure. Empty if none has.
  [[nodiscard]] std::optional<double> geometric_mean_over_compiled() const;
  [[nodiscard]] bool are_all_samples_accepted() const;
};

std::string write_score_json(const Score& score);

}  // namespace kernel_gate
