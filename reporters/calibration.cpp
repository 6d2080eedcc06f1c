#include "reporters/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

using Texts = std::vector<std::string>;

std::string describe_verdicts(const std::map<Verdict, int>& verdicts) {
  std::vector<std::string> counts;
  for (const auto& [verdict, count] : verdicts)
    counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  return fmt::format("{}", fmt::join(counts, ", "));
}

std::string render_table(const Calibration& calibration) {
  Report rows;
  for (const CalibratedMetric& metric : calibration.metrics)
    rows.rows.push_back({{.configuration = metric.configuration}});
  const RowLabels labels(rows);
  std::vector<Texts> lines{
      {"workload", "", "call", "noise", "unchanged", "+" + format_percent(calibration.injected), "detects"}};
  for (const CalibratedMetric& metric : calibration.metrics) {
    const bool on_gpu = metric.configuration.device == Device::cuda;
    const char* which = metric.name == MetricName::time ? ", host" : ", device";
    const bool is_within_limit = calibration.injected <= metric.thresholds.block_above;
    lines.push_back(
        {printable_line(metric.configuration.workload),
         printable_line(labels.variant({{.configuration = metric.configuration}})) + (on_gpu ? which : ""),
         format_time(metric.seconds), fmt::format("{:.2f}%", 100 * metric.noise),
         describe_verdicts(metric.unchanged),
         is_within_limit ? "within its limit"
                         : fmt::format("{} of {} caught", metric.detections, calibration.runs),
         metric.smallest_change ? format_change(*metric.smallest_change) : "nothing"});
  }
  return fmt::format("{}\n", fmt::join(align_columns(lines), "\n"));
}

std::string render_override(const CalibratedMetric& metric) {
  const Configuration& row = metric.configuration;
  const std::string band = format_percent(metric.recommended_band.value());
  const std::string axes =
      fmt::format("runtime: {}, dtype: {}, batch_size: {}, ", row.runtime, row.dtype, row.batch_size);
  return fmt::format("      - when: {{{}{}threads: {}, device: {}}}\n        {}: {{band: {}}}\n",
                     row.case_name ? fmt::format("case: {}, ", yaml_text(*row.case_name)) : "",
                     row.is_of_suite() ? "" : axes, row.threads, name_of(row.device), name_of(metric.name),
                     band);
}

std::string render_settings(const Calibration& calibration) {
  std::map<std::string, std::string> overrides;
  bool has_hopeless_row = false;
  for (const CalibratedMetric& metric : calibration.metrics) {
    has_hopeless_row = has_hopeless_row || !metric.recommended_band;
    const Configuration& row = metric.configuration;
    if (metric.recommended_band > metric.thresholds.band) {
      overrides[row.is_of_suite()
                    ? fmt::format("command: ... # the one that runs {}", yaml_text(row.workload))
                    : "path: " + yaml_text(row.workload)] += render_override(metric);
    }
  }
  if (overrides.empty() && !has_hopeless_row)
    return fmt::format("The settings suit this machine:\n\nband: {}\nbudget: {}s\n",
                       format_percent(calibration.metrics.front().thresholds.band),
                       calibration.budget_seconds);

  std::string text = "Some rows would often be inconclusive.\n";
  if (const auto budget = calibration.recommended_budget_seconds)
    text += fmt::format("\n# To keep the bands, allow more time:\nbudget: {}s\n", *budget);
  if (!overrides.empty())
    text += "\n# To keep the budget, add these to the workloads' entries:\nworkloads:\n";
  for (const auto& [workload, entries] : overrides)
    text += fmt::format("  - {}\n    overrides:\n{}", workload, entries);
  if (has_hopeless_row && !calibration.recommended_budget_seconds)
    text += "\n# No band settles some rows. Raise the budget, and calibrate again.\n";
  return text;
}

}  // namespace

std::string render_calibration(const Calibration& calibration) {
  std::string text = render_table(calibration) + '\n';
  text += wrap(
      fmt::format(
          "Noise is the spread between pairs of processes. `detects` is the smallest change that fails the "
          "gate nine times in ten within the budget of {}s, simulated from that noise.",
          calibration.budget_seconds),
      "", line_width);
  for (const std::string& warning : calibration.warnings)
    text += wrap(printable_line("Warning: " + warning), "", line_width);
  return text + fmt::format("\nFalse alarms: {} of {} on unchanged code, which took {} each.\n{}",
                            calibration.failed_runs,
                            format_count(static_cast<std::size_t>(calibration.runs), "run"),
                            format_time(calibration.seconds_a_run), render_settings(calibration));
}

}  // namespace kernel_gate
