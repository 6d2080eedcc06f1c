#include "gate/result/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kernel_gate {

std::string Configuration::key() const {
  return fmt::format("{}{} {} {} batch={} threads={} {}", workload, case_name ? "[" + *case_name + "]" : "",
                     runtime, dtype, batch_size, threads, name_of(device));
}

std::int64_t Metric::calls() const {
  std::int64_t total = 0;
  for (const Sample& sample : samples) total += sample.calls;
  return total;
}

statistics::Evidence Metric::evidence(std::size_t comparisons) const {
  statistics::Evidence result{
      .confirm_from = confirm_from, .enough_calls = calls() >= calls_wanted, .comparisons = comparisons};
  for (const Sample& sample : samples)
    result.log_ratios.push_back(std::log(sample.mean.head / sample.mean.base));
  return result;
}

bool Row::was_measured() const {
  return std::ranges::any_of(metrics, [](const Metric& metric) { return metric.estimate.has_value(); });
}

const Metric* Row::leading_metric() const {
  const auto urgency = [](const Metric& metric) {
    if (metric.blocking) return 4;
    if (metric.verdict == Verdict::slower) return 3;
    if (metric.verdict == Verdict::inconclusive) return 2;
    return metric.verdict == Verdict::faster ? 1 : 0;
  };
  const auto leading = std::ranges::max_element(metrics, {}, urgency);
  return leading == metrics.end() ? nullptr : &*leading;
}

void Report::warn(const std::string& warning) {
  if (std::ranges::find(run_warnings, warning) == run_warnings.end()) run_warnings.push_back(warning);
}

}  // namespace kernel_gate
