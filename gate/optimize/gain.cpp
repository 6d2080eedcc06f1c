#include "gate/optimize/gain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/result/units.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate::optimize {
namespace {

Assessment rejection(const Report& report) {
  const std::vector<const Row*> rows = rows_by_urgency(report);
  for (const Row* row : rows) {
    if (const AuditCheck* failed = row->failed_check())
      return {Fate::rejected, std::string(name_of(failed->check)), failed->evidence + ".", row->log};
  }
  if (rows.empty()) return {Fate::rejected, "runs", "Nothing was checked."};
  return {Fate::rejected, "runs", rows.front()->message, rows.front()->log};
}

/// Of each row's first metric, which on a GPU is the device's time.
std::optional<Speedup> overall_speedup(const std::vector<const Row*>& rows) {
  Speedup product;
  const double weight = 1 / static_cast<double>(rows.size());
  const auto factor = [&](double change) { return std::pow(std::max(1 + change, 1e-9), -weight); };
  for (const Row* row : rows) {
    if (row->metrics.empty() || !row->metrics.front().estimate) return std::nullopt;
    const Estimate& estimate = *row->metrics.front().estimate;
    product = {product.median * factor(estimate.median), product.low * factor(estimate.high),
               product.high * factor(estimate.low)};
  }
  return product;
}

bool is_clear_gain(const Row* row) {
  const Metric& metric = row->metrics.front();
  return metric.verdict == Verdict::faster &&
         metric.estimate->high < -(metric.thresholds.band + bias_between_sides);
}

/// A slowdown need not be credible to count: the burden is on the candidate.
std::optional<std::string> find_slowdown(const Report& report, const std::vector<const Row*>& rows) {
  const RowLabels labels(report);
  for (const Row* row : rows) {
    for (const Metric& metric : row->metrics) {
      if (!metric.estimate) continue;
      const bool is_slower = metric.verdict == Verdict::slower;
      if (is_slower || metric.estimate->median > metric.thresholds.band + bias_between_sides) {
        return fmt::format("It {} slower: `{}` {} at {}.", is_slower ? "is" : "may be", name_of(metric.name),
                           format_change(metric.estimate->median), labels.variant(*row));
      }
    }
  }
  return std::nullopt;
}

std::string not_the_present_kernel(const Speedup& to_beat) {
  return fmt::format("It beats the reference, but not the present kernel, which is {}.",
                     format_speedup(to_beat.median));
}

std::vector<const Row*> measured_rows(const Report& report) {
  std::vector<const Row*> rows;
  for (const Row& row : report.rows) {
    if (row.status == Status::measured) rows.push_back(&row);
  }
  return rows;
}

}  // namespace

Assessment assess_screening(const Report& screening, const std::optional<Speedup>& to_beat) {
  if (screening.decision != Decision::accepted) return rejection(screening);
  const std::vector<const Row*> rows = measured_rows(screening);
  double mean = 1;
  double best = 0;
  for (const Row* row : rows) {
    if (row->metrics.empty() || row->metrics.front().samples.empty())
      return {.fate = Fate::no_gain, .reason = "It was not timed. Raise --budget."};
    const Metric& metric = row->metrics.front();
    const double speedup = metric.samples.front().mean.base / metric.samples.front().mean.head;
    mean *= std::pow(speedup, 1 / static_cast<double>(rows.size()));
    best = std::max(best, speedup * (1 - metric.thresholds.band));
  }
  Assessment assessment{.fate = Fate::no_gain, .speedup = Speedup{mean, mean, mean}};
  if (mean < 1 - bias_between_sides) {
    assessment.reason = "It is slower.";
  } else if (best <= 1 + bias_between_sides / 2 || mean <= 1) {
    assessment.reason = "It is not clearly faster.";
  } else if (to_beat && mean <= to_beat->high) {
    assessment.reason = not_the_present_kernel(*to_beat);
  } else {
    assessment.fate = Fate::promising;
  }
  return assessment;
}

Assessment assess(const Report& verification, const std::optional<Speedup>& to_beat) {
  if (verification.decision != Decision::accepted) return rejection(verification);
  const std::vector<const Row*> rows = measured_rows(verification);
  Assessment assessment{.fate = Fate::no_gain, .speedup = overall_speedup(rows)};
  if (!assessment.speedup) {
    assessment.reason = "It is correct, but too few pairs were timed. Raise --budget.";
  } else if (const auto slowdown = find_slowdown(verification, rows)) {
    assessment.reason = *slowdown;
  } else if (std::ranges::none_of(rows, is_clear_gain) || assessment.speedup->median <= 1) {
    assessment.reason = "It is correct, but not credibly faster.";
  } else if (to_beat && assessment.speedup->low <= to_beat->high * (1 + bias_between_sides)) {
    assessment.reason = not_the_present_kernel(*to_beat);
  } else {
    assessment.fate = Fate::kept;
  }
  return assessment;
}

}  // namespace kernel_gate::optimize
