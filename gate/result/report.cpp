#include "gate/result/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace kernel_gate {

bool Row::was_measured() const {
  return !is_timed ||
         std::ranges::any_of(metrics, [](const Metric& metric) { return metric.estimate.has_value(); });
}

bool Row::has_regression() const {
  return std::ranges::any_of(metrics, &Metric::blocking);
}

bool Row::needs_acceptance() const {
  return has_regression() || lacks(Claim::fair_judge) ||
         (uses_more_memory() && on_more_memory == Reaction::fail) ||
         (outputs == Outputs::differ && on_changed_outputs == Reaction::fail);
}

std::optional<double> Row::speedup_over_compiled() const {
  if (!compiled_speedup || metrics.empty() || !metrics.front().estimate) return std::nullopt;
  return 1 / ((1 + metrics.front().estimate->median) * *compiled_speedup);
}

std::optional<double> Report::speedup_over_compiled() const {
  double logarithms = 0;
  double count = 0;
  for (const Row& row : rows) {
    const std::optional<double> gain = row.speedup_over_compiled();
    logarithms += std::log(gain.value_or(1));
    count += gain ? 1 : 0;
  }
  return count > 0 ? std::optional(std::exp(logarithms / count)) : std::nullopt;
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

double Row::share_of_change(double added_seconds) const {
  const auto metric =
      explanation ? std::ranges::find(metrics, explanation->metric, &Metric::name) : metrics.end();
  if (metric == metrics.end() || !metric->estimate) return 0;
  const double change = metric->estimate->mean.head - metric->estimate->mean.base;
  return change > 0 ? added_seconds / change : 0;
}

std::vector<std::pair<const AuditCheck*, const Row*>> Report::audit_table() const {
  // That a rejected row went no further is no news.
  const auto rank = [](const AuditCheck& entry, const Row& row) {
    return entry.result == CheckResult::not_run && row.failed_check() != nullptr
               ? -1
               : static_cast<int>(entry.result);
  };
  std::map<Check, std::pair<const AuditCheck*, const Row*>> worst;
  for (const Row& row : rows) {
    for (const AuditCheck& entry : row.audit) {
      auto& shown = worst[entry.check];
      if (shown.first == nullptr || rank(entry, row) > rank(*shown.first, *shown.second))
        shown = {&entry, &row};
    }
  }
  std::vector<std::pair<const AuditCheck*, const Row*>> table;
  for (const auto& [check, shown] : worst) table.push_back(shown);
  return table;
}

std::string Report::spell_setting(std::string key, const std::string& value) const {
  if (job || pull_request) return fmt::format("`{}: {}` in the configuration", key, value);
  std::ranges::replace(key, '_', '-');
  return fmt::format("`--{}{}`", key, value == "true" ? "" : " " + value);
}

std::string_view Report::note_binding_base() const {
  return policy.enforced ? " Base's configuration is binding, so a looser one must be merged first." : "";
}

std::string Report::advise_on_change(std::string_view without_label) const {
  if (policy.accepted) return fmt::format("Accepted by the label `{}`.", policy.accept_label.value_or(""));
  if (!policy.accept_label || !pull_request)
    return fmt::format("If that is intended, {}.{}", without_label, note_binding_base());
  return fmt::format("If that is intended, add the label `{}` and run the job again.", *policy.accept_label);
}

Record Report::record() const {
  Record record{{static_cast<const RunFacts&>(*this)}, policy};
  for (const Row& row : rows)
    record.measurements.rows.push_back(
        {static_cast<const RowFacts&>(row), {row.metrics.begin(), row.metrics.end()}});
  return record;
}

}  // namespace kernel_gate
