#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/report.hpp"

namespace kernel_gate {

/// One metric of one row.
struct CalibratedMetric {
  Configuration configuration;
  MetricName name = MetricName::time;
  Thresholds thresholds;
  double seconds = 0;                ///< A call.
  double noise = 0;                  ///< The standard deviation of a pair's log ratio, on unchanged code.
  std::map<Verdict, int> unchanged;  ///< Runs, by verdict.
  int false_alarms = 0;
  int detections = 0;                      ///< Of the injected slowdown.
  std::optional<double> smallest_change;   ///< That the budget detects.
  std::optional<double> recommended_band;  ///< Empty if no band settles it within the budget.
};

struct Calibration {
  Machine machine;
  int runs = 0;  ///< Of each kind.
  double injected = 0;
  double budget_seconds = 0;
  double seconds_a_run = 0;  ///< On unchanged code.
  int failed_runs = 0;       ///< Of those, with a false alarm.
  std::vector<CalibratedMetric> metrics;
  /// Enough to settle every row at its present band, if the present budget is not and a moderate one is.
  std::optional<double> recommended_budget_seconds;
  std::vector<std::string> warnings;
};

std::string write_calibration_json(const Calibration& calibration);

}  // namespace kernel_gate
