#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/result/measurements.hpp"

// Measurements with their verdicts, which only gate/judge makes.
namespace kernel_gate {

/// How a run as a whole is judged. A row's own limits stay with its readings.
struct Policy {
  bool strict = false;
  bool enforced = false;  ///< Whether base's configuration, if it has one, was binding.
  std::optional<std::string> accept_label;
  bool accepted = false;  ///< Whether the pull request had that label.
  /// Whether an audit alone decides, and speed is only reported.
  bool asks_only_correctness = false;
};

/// All that the judge needs, and so all that is read from a result file.
struct Record {
  Measurements measurements;
  Policy policy;
};

struct Estimate {
  Sides<double> mean;
  double median = 0;
  double low = 0;  ///< With `high`, the central interval that holds the thresholds' probability.
  double high = 0;
  double probability_faster = 0;
  double probability_equivalent = 0;
  double probability_slower = 0;
};

struct Metric : Readings {
  Verdict verdict = Verdict::inconclusive;
  bool blocking = false;
  bool awaits_confirmation = false;  ///< The budget ran out on a slowdown that would block.
  std::optional<Estimate> estimate;

  /// For those who build on a verdict: a slowdown that is not confirmed is inconclusive.
  [[nodiscard]] Verdict confirmed_verdict() const {
    return awaits_confirmation ? Verdict::inconclusive : verdict;
  }
};

struct Row : RowFacts {
  std::vector<Metric> metrics;
  Verdict verdict = Verdict::inconclusive;
  Outcome outcome = Outcome::pass;
  std::string message;

  /// Whether it has enough samples for an estimate, or needs none.
  [[nodiscard]] bool was_measured() const;
  [[nodiscard]] bool has_regression() const;
  /// Whether it has a fault that a label can accept: a blocking slowdown, outputs or memory that may not
  /// change, or a change that kept it from being measured.
  [[nodiscard]] bool needs_acceptance() const;
  /// The metric behind the row's verdict; null if there is none.
  [[nodiscard]] const Metric* leading_metric() const;
  /// In the first metric, if the reference was timed under torch.compile.
  [[nodiscard]] std::optional<double> speedup_over_compiled() const;
  /// The part of the measured change that so much time in the explanation's ops would be. 0 if there is no
  /// slowdown.
  [[nodiscard]] double share_of_change(double added_seconds) const;
};

struct Report : RunFacts {
  Policy policy;
  std::vector<Row> rows;
  std::optional<Decision> decision;  ///< An audit's. Empty too if it found no fault, but could not check all.
  Outcome outcome = Outcome::pass;
  std::vector<std::string> warnings;  ///< `general_warnings()`, then one for each row that warns.

  /// Without the verdicts, to be judged again.
  [[nodiscard]] Record record() const;
  /// The geometric mean over the rows that have one.
  [[nodiscard]] std::optional<double> speedup_over_compiled() const;
  /// Each check once, as it went in the first of the rows where it went worst.
  [[nodiscard]] std::vector<std::pair<const AuditCheck*, const Row*>> audit_table() const;
  /// How the reader would set a key: with a flag in a terminal, and in the configuration from a workflow.
  [[nodiscard]] std::string spell_setting(std::string key, const std::string& value) const;
  /// To follow advice that loosens the configuration. Empty unless base's is binding.
  [[nodiscard]] std::string_view note_binding_base() const;
  /// That the label accepted a change, or how to let it through: by the label where there is a pull request.
  [[nodiscard]] std::string advise_on_change(std::string_view without_label) const;
};

}  // namespace kernel_gate
