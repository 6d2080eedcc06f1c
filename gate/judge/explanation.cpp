#include "gate/judge/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/result/units.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view stopped_early = "The run was stopped before this was decided.";

std::string as_sentence(std::string text) {
  if (!text.empty() && !text.ends_with('.')) text += '.';
  return text;
}

std::string_view subject_of(const Metric& metric) {
  if (metric.name == MetricName::device_time) return "Device time";
  return metric.clock == Clock::synchronised_wall_time ? "Host time" : "Time";
}

std::string describe_change(const Metric& metric) {
  const Estimate& estimate = *metric.estimate;
  return fmt::format("{} per call went from {} to {} ({})", subject_of(metric),
                     format_time(estimate.mean.base), format_time(estimate.mean.head),
                     format_change(estimate.median));
}

/// The budget that would give this row `pairs`, with the rest of the run as it was.
std::string suggest_budget(double pairs, const Metric& metric, const Row& row, const Report& report) {
  const auto measured = static_cast<double>(metric.samples.size());
  const double pair_seconds = measured > 0 ? row.sampling_seconds / measured : 1;
  const double more = std::max(pairs - measured, 1.0) * pair_seconds;
  const auto waiting = std::ranges::count_if(report.rows, [](const Row& other) {
    return std::ranges::count(other.metrics, Verdict::inconclusive, &Metric::confirmed_verdict) > 0;
  });
  double spent = 0;
  for (const Row& other : report.rows) spent += other.sampling_seconds;
  const double budget =
      std::max(spent + 1.25 * more * static_cast<double>(std::max<std::ptrdiff_t>(waiting, 1)),
               1.5 * report.budget_seconds);
  return report.spell_setting("budget", fmt::format("{:.0f}s", 10 * std::ceil(budget / 10)));
}

std::string explain_doubt(const Metric& metric, const Row& row, const Report& report) {
  const statistics::Evidence evidence = metric.evidence();
  const std::size_t count = metric.samples.size();
  const auto pairs = static_cast<double>(count);
  const auto budget_for = [&](double wanted) { return suggest_budget(wanted, metric, row, report); };
  if (count < statistics::pairs_for_verdict) {
    return fmt::format(
        "The budget ran out after {}, and a verdict needs {}, so nothing is ruled out. Try {}.",
        format_count(count, "pair"), statistics::pairs_for_verdict,
        budget_for(static_cast<double>(std::max(
            metric.pairs_wanted, statistics::pairs_for_verdict + statistics::pairs_for_confirmation))));
  }
  if (metric.awaits_confirmation) {
    return fmt::format(
        "{}, but the budget ran out before fresh processes confirmed that it is beyond {}. Try {}.",
        describe_change(metric), format_percent(metric.thresholds.block_above), budget_for(2 * pairs));
  }
  const statistics::Posterior posterior = *evidence.posterior();
  const std::string ruled_out = fmt::format("{}: {} rule out a change outside {} to {}.", subject_of(metric),
                                            format_count(count, "pair"), format_change(metric.estimate->low),
                                            format_change(metric.estimate->high));
  if (!evidence.enough_calls) {
    return fmt::format("{} A rare stall could hide in {} calls; {} would show it. Try {}.", ruled_out,
                       metric.calls(), metric.calls_wanted, budget_for(2 * pairs));
  }
  if (count < metric.pairs_wanted) {
    return fmt::format("{} A pass needs {}, since a few processes may be slow and the rest not. Try {}.",
                       ruled_out, metric.pairs_wanted, budget_for(static_cast<double>(metric.pairs_wanted)));
  }
  const double band = std::ceil(200 * std::max(-metric.estimate->low, metric.estimate->high)) / 200;
  const double wanted = std::max(statistics::pairs_to_settle(posterior, metric.thresholds), pairs + 1);
  if (wanted > 20 * pairs) {
    return fmt::format(
        "{} It is so near the edge of the {} band that more time would hardly settle it; a band of {} "
        "would.{}",
        ruled_out, format_percent(metric.thresholds.band), format_percent(band), report.note_binding_base());
  }
  return fmt::format("{} About {:.0f} pairs would settle it: try {}{}.", ruled_out, std::ceil(wanted),
                     budget_for(wanted),
                     report.policy.enforced ? "" : ", or a band of " + format_percent(band));
}

std::string explain_metric(const Metric& metric, const Row& row, const Report& report) {
  const std::string limit = format_percent(metric.thresholds.block_above);
  if (metric.verdict == Verdict::slower && report.policy.asks_only_correctness)
    return describe_change(metric) + ".";
  if (metric.blocking) return fmt::format("{}, and the limit is {}.", describe_change(metric), limit);
  if (metric.verdict == Verdict::slower && !metric.awaits_confirmation) {
    return fmt::format("{}. That is not credibly beyond `block_above` ({}), so it only warns.",
                       describe_change(metric), limit);
  }
  const bool is_settled = metric.verdict == Verdict::faster || metric.verdict == Verdict::equivalent;
  // No budget would save a row that fails for another reason. Sampling stops once either metric blocks.
  const bool is_moot = row.has_regression() || (row.needs_acceptance() && !report.policy.accepted);
  if (is_settled || is_moot) return "";
  return report.is_incomplete ? std::string(stopped_early) : explain_doubt(metric, row, report);
}

std::string explain_status(const Row& row, const Report& report) {
  std::string cause = as_sentence(row.cause);
  if (const AuditCheck* failed = row.failed_check())
    return fmt::format("Rejected by the check `{}`. {}", name_of(failed->check), cause);
  switch (row.status) {
    case Status::broken_at_head:
      return "Broken at head. " + cause;
    case Status::broken_at_base:
      if (report.audit) return "The reference is at fault, so nothing was checked. " + cause;
      return "Broken at base only, so there is nothing to compare with. " + cause;
    case Status::broken_on_both:
      return fmt::format(
          "Broken alike at base and head, so this change is not the cause. {}{}", cause,
          row.on_already_broken == Reaction::fail
              ? fmt::format(" Fix it, or set `already_broken: warn`.{}", report.note_binding_base())
              : "");
    case Status::added:
      if (row.configuration.is_of_suite()) return "New, so there is nothing to compare with. " + cause;
      return "New: it runs at head, and cannot run against base's code. " + cause;
    case Status::incomparable:
      return "The inputs changed, and the sides cannot be given the same ones: " + cause;
    case Status::measured:
      if (!row.is_timed)
        return "Not timed, because the change cannot reach it: no changed function can run in it, and it "
               "reads no "
               "changed file.";
      if (report.is_incomplete && row.metrics.empty()) return std::string(stopped_early);
      break;
    case Status::removed:
    case Status::unreachable:
    case Status::unsupported:
    case Status::untouched:
    case Status::unmet:
      break;
  }
  return cause;
}

std::string explain_outputs(const Row& row, const Report& report) {
  if (row.outputs_cause.empty() || row.on_changed_outputs == Reaction::ignore) return "";
  if (row.outputs != Outputs::differ) {
    return fmt::format("Outputs are unchecked: {} Set `outputs: ignore` if that is expected.{}",
                       as_sentence(row.outputs_cause), report.note_binding_base());
  }
  return "Outputs changed: " + as_sentence(row.outputs_cause);
}

std::string explain_memory(const PeakMemory& peak, const Row& row) {
  if (!row.uses_more_memory() || !peak.has_grown()) return "";
  if (peak.keeps_more()) {
    return fmt::format(
        "The calls of the long run kept {} of {} memory at head, and {} at base. Look for a list or a cache "
        "that grows with each call.",
        format_bytes(peak.kept_bytes.head), name_of(peak.place), format_bytes(peak.kept_bytes.base));
  }
  return fmt::format("Peak {} memory went from {} to {}, and `memory_band` is {}.", name_of(peak.place),
                     format_bytes(peak.bytes.base), format_bytes(peak.bytes.head), format_percent(peak.band));
}

std::string explain_cost(const Cost& cost) {
  if (!cost.is_much_worse()) return "";
  const std::string change =
      fmt::format("from {} to {}", format_time(cost.seconds.base), format_time(cost.seconds.head));
  switch (cost.kind) {
    case CostKind::first_calls:
      return fmt::format(
          "What the first call and the warm-up take beyond steady calls went {}. Every new process pays "
          "that.",
          change);
    case CostKind::compilation:
      return fmt::format("With empty caches, the first call and its compilation went {}.", change);
    case CostKind::all_cores:
      break;
  }
  return fmt::format(
      "On all cores and with the allocator's own settings, a call went {}. Look for lost parallelism or more "
      "temporaries. A row with more `threads` would gate the first.",
      change);
}

std::string explain_acceptance(const Row& row, const Report& report) {
  if (!row.needs_acceptance() || report.policy.asks_only_correctness) return "";
  if (row.failed_check() != nullptr)
    return report.advise_on_change("review it, and gate it without the audit");
  if (row.lacks(Claim::fair_judge))
    return report.advise_on_change("run without `--strict` and `--enforce-base`, or mend base's copy");
  if (row.outputs == Outputs::differ && row.on_changed_outputs == Reaction::fail)
    return report.advise_on_change("set `rtol`, `atol` or `outputs: warn`");
  return report.advise_on_change(
      fmt::format("raise `{}` for this workload", row.has_regression() ? "block_above" : "memory_band"));
}

}  // namespace

std::string explain(const Row& row, const Report& report) {
  std::vector<std::string> parts{explain_status(row, report), explain_outputs(row, report)};
  for (const Metric& metric : row.metrics) parts.push_back(explain_metric(metric, row, report));
  for (const PeakMemory& peak : row.memory) parts.push_back(explain_memory(peak, row));
  for (const Cost& cost : row.costs) parts.push_back(explain_cost(cost));
  for (const Gap& gap : row.gaps) parts.push_back(gap.cause);
  for (const AuditCheck& entry : row.audit) {
    if (entry.result == CheckResult::warn) parts.push_back(as_sentence(entry.evidence));
  }
  parts.push_back(explain_acceptance(row, report));
  parts.insert(parts.end(), row.notes.begin(), row.notes.end());
  std::erase(parts, "");
  parts.erase(std::ranges::unique(parts).begin(), parts.end());  // A GPU's two metrics may say the same.
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace kernel_gate
