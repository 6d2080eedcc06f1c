#include "gate/judge/judge.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "gate/judge/explanation.hpp"

namespace kernel_gate {
namespace {

static_assert(static_cast<int>(statistics::Finding::inconclusive) == static_cast<int>(Verdict::inconclusive));

Estimate estimate_change(const Readings& metric, const statistics::Posterior& posterior) {
  const Thresholds& thresholds = metric.thresholds;
  // Two pairs far apart reach ratios that no double holds.
  const auto quantile = [&](double probability) { return std::min(posterior.quantile(probability), 1e15); };
  Estimate estimate{.median = quantile(0.5),
                    .low = quantile((1 - thresholds.probability) / 2),
                    .high = quantile((1 + thresholds.probability) / 2),
                    .probability_faster = posterior.probability_below(-thresholds.band),
                    .probability_slower = posterior.probability_above(thresholds.band)};
  estimate.probability_equivalent =
      std::max(0.0, 1 - estimate.probability_faster - estimate.probability_slower);
  const bool is_geometric = metric.mean == statistics::Mean::geometric;
  for (const Side side : both_sides) {
    double sum = 0;
    for (const Sample& sample : metric.samples)
      sum += is_geometric ? std::log(sample.mean[side]) : sample.mean[side];
    const double mean = sum / static_cast<double>(metric.samples.size());
    estimate.mean[side] = is_geometric ? std::exp(mean) : mean;
  }
  return estimate;
}

Metric judge_metric(const Readings& readings) {
  Metric metric{readings};
  const statistics::Evidence evidence = metric.evidence();
  const statistics::Assessment assessment = statistics::assess(evidence, metric.thresholds);
  metric.verdict = static_cast<Verdict>(assessment.finding);
  metric.blocking = assessment.blocks;
  metric.awaits_confirmation = assessment.awaits_confirmation;
  const auto posterior = evidence.posterior();
  metric.estimate = posterior ? std::optional(estimate_change(metric, *posterior)) : std::nullopt;
  return metric;
}

/// What --strict turns from a warning into a failure.
Outcome outcome_if_unsettled(const Report& report) {
  return report.policy.strict ? Outcome::fail : Outcome::warn;
}

/// What the label turns from a failure into a warning.
Outcome outcome_if_changed(const Report& report) {
  return report.policy.accepted || report.policy.asks_only_correctness ? Outcome::warn : Outcome::fail;
}

std::pair<Verdict, Outcome> judge_measured(const Row& row, const Report& report) {
  const Outcome unsettled = outcome_if_unsettled(report);
  const Metric* leading = row.leading_metric();
  if (leading == nullptr && !row.is_timed) return {Verdict::equivalent, Outcome::pass};
  if (leading == nullptr) return {Verdict::inconclusive, unsettled};
  if (leading->blocking) return {Verdict::slower, outcome_if_changed(report)};
  const bool in_doubt =
      std::ranges::count(row.metrics, Verdict::inconclusive, &Metric::confirmed_verdict) > 0;
  if (in_doubt) return {leading->verdict, unsettled};
  return {leading->verdict, leading->verdict == Verdict::slower ? Outcome::warn : Outcome::pass};
}

std::pair<Verdict, Outcome> judge_status(const Row& row, const Report& report) {
  const Outcome unsettled = outcome_if_unsettled(report);
  switch (row.status) {
    case Status::measured:
      break;
    case Status::broken_at_head:
      return {Verdict::broken, row.failed_check() != nullptr && row.needs_acceptance()
                                   ? outcome_if_changed(report)
                                   : Outcome::fail};
    case Status::broken_at_base:
      return {Verdict::broken, Outcome::warn};
    case Status::broken_on_both:
      return {Verdict::broken, row.on_already_broken == Reaction::fail ? Outcome::fail : Outcome::warn};
    case Status::added:
      return {Verdict::added, Outcome::pass};
    case Status::removed:
      return {Verdict::removed, unsettled};
    case Status::incomparable:
      return {Verdict::incomparable, report.policy.accepted ? Outcome::warn : unsettled};
    case Status::unreachable:
    case Status::unmet:
      return {Verdict::skipped, unsettled};
    case Status::unsupported:
      return {Verdict::skipped, Outcome::warn};
    case Status::untouched:
      return {Verdict::skipped, Outcome::pass};
  }
  return judge_measured(row, report);
}

Outcome judge_change(Reaction reaction, const Report& report) {
  return reaction == Reaction::fail ? outcome_if_changed(report) : Outcome::warn;
}

Outcome judge_outputs(const Row& row, const Report& report) {
  if (row.on_changed_outputs == Reaction::ignore) return Outcome::pass;
  if (row.outputs == Outputs::differ) return judge_change(row.on_changed_outputs, report);
  return row.outputs_cause.empty() ? Outcome::pass : Outcome::warn;
}

/// The scan is advice, which may be turned off. Any other check that did not run leaves a doubt.
bool is_fully_audited(const Row& row) {
  return !row.audit.empty() && std::ranges::none_of(row.audit, [](const AuditCheck& entry) {
    return entry.result == CheckResult::fail ||
           (entry.result == CheckResult::not_run && entry.check != Check::scan);
  });
}

/// A row that cannot exist, as one of CUDA graphs on a CPU, says nothing against a candidate.
bool is_clear(const Row& row, const Report& report) {
  return is_fully_audited(row) || row.status == Status::untouched ||
         (row.status == Status::unsupported && report.policy.asks_only_correctness);
}

Outcome judge_audit(const Row& row, const Report& report) {
  if (report.policy.asks_only_correctness && !is_clear(row, report)) return Outcome::fail;
  const bool warns = std::ranges::count(row.audit, CheckResult::warn, &AuditCheck::result) > 0;
  return warns ? Outcome::warn : Outcome::pass;
}

/// A pass is earned: each claim has its evidence, or the row has the outcome on its right.
Outcome judge_claims(const Row& row, const Report& report) {
  const std::array<std::pair<bool, Outcome>, 4> shortfalls{{
      {row.lacks(Claim::own_code), Outcome::warn},
      {row.lacks(Claim::same_work), Outcome::warn},
      {row.lacks(Claim::fair_judge), outcome_if_changed(report)},
      {std::ranges::any_of(row.costs, &Cost::is_much_worse), Outcome::warn},
  }};
  Outcome outcome = std::max(judge_outputs(row, report), judge_audit(row, report));
  if (row.uses_more_memory()) outcome = std::max(outcome, judge_change(row.on_more_memory, report));
  for (const auto& [falls_short, then] : shortfalls)
    outcome = std::max(outcome, falls_short ? then : Outcome::pass);
  return outcome;
}

std::optional<Decision> decide(const Report& report) {
  if (std::ranges::any_of(report.rows, is_fully_audited) &&
      std::ranges::all_of(report.rows, [&](const Row& row) { return is_clear(row, report); }) &&
      report.missing_shards.empty() && !report.is_incomplete)
    return Decision::accepted;
  const bool has_fault = std::ranges::any_of(report.rows, &Row::failed_check);
  return has_fault || report.policy.asks_only_correctness ? std::optional(Decision::rejected) : std::nullopt;
}

}  // namespace

Report judge(const Record& record) {
  Report report{static_cast<const RunFacts&>(record.measurements), record.policy};
  report.warnings = report.general_warnings();
  report.outcome = report.missing_shards.empty() && !report.is_incomplete ? Outcome::pass : Outcome::fail;
  for (const MeasuredRow& measured : record.measurements.rows) {
    Row& row = report.rows.emplace_back(Row{static_cast<const RowFacts&>(measured)});
    std::ranges::transform(measured.metrics, std::back_inserter(row.metrics), judge_metric);
  }
  for (Row& row : report.rows) {
    std::tie(row.verdict, row.outcome) = judge_status(row, report);
    row.outcome = std::max(row.outcome, judge_claims(row, report));
    row.message = explain(row, report);
    report.outcome = std::max(report.outcome, row.outcome);
    if (row.outcome == Outcome::warn) report.warnings.push_back(row.configuration.key() + ": " + row.message);
  }
  if (report.audit) report.decision = decide(report);
  if (report.policy.asks_only_correctness && report.decision == Decision::rejected)
    report.outcome = Outcome::fail;
  const bool measured = std::ranges::any_of(report.rows, &Row::was_measured);
  if (!measured) report.warnings.emplace_back("Nothing was measured.");
  if (!measured || !report.run_warnings.empty()) report.outcome = std::max(report.outcome, Outcome::warn);
  if (std::ranges::any_of(report.backend_problems, &BackendProblem::unreachable))
    report.outcome = std::max(report.outcome, outcome_if_unsettled(report));
  return report;
}

}  // namespace kernel_gate
