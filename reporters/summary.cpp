#include "reporters/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "gate/result/units.hpp"
#include "gate/system/text.hpp"
#include "reporters/culprit.hpp"

namespace kernel_gate {
namespace {

constexpr std::array verdicts_by_urgency{Verdict::slower,       Verdict::broken,  Verdict::inconclusive,
                                         Verdict::incomparable, Verdict::removed, Verdict::skipped,
                                         Verdict::added,        Verdict::faster,  Verdict::equivalent};

bool has_changed_outputs(const Row& row) {
  return row.outputs == Outputs::differ && row.failed_check() == nullptr;
}

bool is_plain_regression(const Row& row) {
  return row.has_regression() && row.outputs_cause.empty() && row.notes.empty() && row.gaps.empty() &&
         !row.uses_more_memory();
}

std::string describe_change(const WorkloadChange& change, bool is_plural) {
  const char* was = is_plural ? "were" : "was";
  const char* copy =
      change.head_copy_on_both_sides ? "both sides ran head's copy" : "each side ran its own copy";
  switch (change.edit) {
    case WorkloadEdit::added:
      return fmt::format("{} added; base ran head's copy against its own code.", was);
    case WorkloadEdit::removed:
      return fmt::format("{} removed from the gate.", was);
    case WorkloadEdit::renamed:
      return fmt::format("was renamed from `{}`; {}.", change.renamed_from.value_or(""), copy);
    case WorkloadEdit::edited:
      break;
  }
  return fmt::format("{} edited; {}.", was, copy);
}

/// One sentence for all the files that changed in the same way.
std::vector<std::string> describe_changes(const std::vector<WorkloadChange>& changes) {
  std::map<std::string, std::vector<const WorkloadChange*>> alike;
  for (const WorkloadChange& change : changes) alike[describe_change(change, false)].push_back(&change);
  std::vector<std::string> sentences;
  for (const auto& [unused, group] : alike) {
    std::vector<std::string> names;
    for (const WorkloadChange* change : group) names.push_back(change->workload);
    sentences.push_back(
        fmt::format("`{}` {}", fmt::join(names, "`, `"), describe_change(*group.front(), group.size() > 1)));
  }
  return sentences;
}

std::string describe_packages(const std::vector<PackageChange>& packages) {
  constexpr std::size_t most_packages = 12;
  std::vector<std::string> parts;
  for (const auto& [name, versions] : std::span(packages).first(std::min(packages.size(), most_packages))) {
    const Side only = versions.head ? Side::head : Side::base;
    parts.push_back(
        versions.base && versions.head
            ? fmt::format("`{}` went from {} to {}", name, *versions.base, *versions.head)
            : fmt::format("only {} had `{}` {}", name_of(only), name, versions[only].value_or("")));
  }
  if (packages.size() > most_packages)
    parts.push_back(fmt::format("the JSON names {} more", packages.size() - most_packages));
  return fmt::format("The sides ran with different packages: {}.", fmt::join(parts, "; "));
}

std::vector<std::string> describe_compiling(const Report& report) {
  std::map<std::string, Sides<double>> seconds_by_runtime;
  for (const Row& row : report.rows) {
    if (!row.compilation || row.compilation->head.seconds == 0) continue;
    for (const Side side : both_sides)
      seconds_by_runtime[row.configuration.runtime][side] += (*row.compilation)[side].seconds;
  }
  std::vector<std::string> notes;
  for (const auto& [runtime, seconds] : seconds_by_runtime) {
    notes.push_back(
        fmt::format("Compiling and loading for `{}` took {} at base and {} at head, with their caches. It is "
                    "in no timed call.",
                    runtime, format_time(seconds.base), format_time(seconds.head)));
  }
  return notes;
}

std::string verdict_text(const Row& row, Verdict verdict) {
  return fmt::format("{}{}{}{}", row.failed_check() != nullptr ? "rejected" : name_of(verdict),
                     row.is_timed ? "" : ", not timed", has_changed_outputs(row) ? ", outputs differ" : "",
                     row.uses_more_memory() ? ", more memory" : "");
}

}  // namespace

std::string percent_range(const std::set<double>& values, std::string_view sign) {
  const std::string first = fmt::format("{}{}", sign, format_percent(*values.begin()));
  return values.size() == 1 ? first
                            : fmt::format("{} to {}{}", first, sign, format_percent(*values.rbegin()));
}

std::string_view headline_word(const Report& report) {
  if (report.is_verification()) {
    if (report.decision == Decision::accepted) return "Accepted";
    return std::ranges::any_of(report.rows, &Row::failed_check) ? "Rejected"
                                                                : "Not accepted, as it could not be checked";
  }
  if (report.is_incomplete) return "Incomplete";
  const bool measured = std::ranges::any_of(report.rows, &Row::was_measured);
  if (report.outcome == Outcome::fail) return measured ? "Failed" : "Failed, and nothing was measured";
  if (!measured) return "Nothing was measured";
  return report.outcome == Outcome::pass ? "Passed" : "Passed with warnings";
}

std::string headline_counts(const Report& report) {
  std::vector<std::string> counts;
  if (!report.missing_shards.empty())
    counts.push_back(format_count(report.missing_shards.size(), "shard") + " missing");
  if (const auto rejected = std::ranges::count_if(report.rows, &Row::failed_check))
    counts.push_back(fmt::format("{} rejected", rejected));
  if (const auto changed = std::ranges::count_if(report.rows, has_changed_outputs))
    counts.push_back(fmt::format("{} with changed outputs", changed));
  for (const Verdict verdict : verdicts_by_urgency) {
    const auto count = std::ranges::count_if(report.rows, [&](const Row& row) {
      return row.verdict == verdict && !has_changed_outputs(row) && row.failed_check() == nullptr;
    });
    if (count > 0) counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  }
  if (const auto spared = std::ranges::count(report.rows, false, &Row::is_timed))
    counts.back() += fmt::format(" ({} not timed)", spared);
  if (const auto grown = std::ranges::count_if(report.rows, &Row::uses_more_memory))
    counts.push_back(fmt::format("{} with more memory", grown));
  if (counts.empty()) counts.emplace_back("no configurations");
  if (report.shard) counts.push_back(fmt::format("in shard {} alone", report.shard->name()));
  return fmt::format("{}", fmt::join(counts, ", "));
}

std::vector<const Row*> rows_by_urgency(const Report& report) {
  std::vector<const Row*> rows;
  for (const Row& row : report.rows) rows.push_back(&row);
  std::ranges::stable_sort(rows, {}, [](const Row* row) {
    const double slowdown = row->verdict == Verdict::slower ? row->leading_metric()->estimate->median : 0;
    return std::tuple(-static_cast<int>(row->outcome), std::ranges::find(verdicts_by_urgency, row->verdict),
                      -slowdown);
  });
  return rows;
}

std::vector<TableLine> table_lines(const std::vector<const Row*>& rows) {
  std::vector<TableLine> lines;
  for (const Row* row : rows) {
    if (row->metrics.empty()) lines.push_back({.row = row, .verdict = verdict_text(*row, row->verdict)});
    for (const Metric& metric : row->metrics) {
      TableLine& line = lines.emplace_back(
          TableLine{row, &metric, &metric == &row->metrics.front(), verdict_text(*row, metric.verdict)});
      if (metric.awaits_confirmation) line.verdict += ", unconfirmed";
      if (row->configuration.device == Device::cuda)
        line.metric_name = metric.name == MetricName::time ? "host" : "device";
      if (!metric.estimate) continue;
      line.base = format_time(metric.estimate->mean.base);
      line.head = format_time(metric.estimate->mean.head);
      line.change = format_change(metric.estimate->median);
      line.interval =
          fmt::format("{} to {}", format_change(metric.estimate->low), format_change(metric.estimate->high));
    }
  }
  return lines;
}

std::optional<std::string> describe_missing_shards(const Report& report) {
  if (report.missing_shards.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const Shard& shard : report.missing_shards) names.push_back(shard.name());
  return fmt::format(
      "No result came from shard {}, so some rows are unchecked. See why that job failed, and run it again.",
      fmt::join(names, ", "));
}

std::vector<std::pair<Outcome, std::string>> general_advice(const Report& report) {
  std::vector<std::pair<Outcome, std::string>> advice;
  if (const auto missing = describe_missing_shards(report)) advice.emplace_back(Outcome::fail, *missing);
  if (report.is_incomplete)
    advice.emplace_back(
        Outcome::fail,
        "The run was stopped before its end, so this is only what it had found by then. Run it "
        "again, with a longer limit on the job if that was the cause.");
  std::set<double> limits;
  std::size_t count = 0;
  for (const Row& row : report.rows) {
    if (!is_plain_regression(row)) continue;
    ++count;
    limits.insert(row.leading_metric()->thresholds.block_above);
  }
  if (count == 0 || report.is_verification()) return advice;
  const bool accepted = report.policy.accepted;
  advice.emplace_back(accepted ? Outcome::warn : Outcome::fail,
                      fmt::format("{} slowed down by more than the limit of {}. {}",
                                  format_count(count, "configuration"), percent_range(limits, ""),
                                  report.advise_on_change("raise `block_above` for the workload")));
  return advice;
}

std::vector<Advice> collect_advice(const Report& report) {
  std::vector<Advice> advice;
  std::map<std::tuple<std::string, std::string, Outcome>, std::size_t> index_by_text;
  for (const Row* row : rows_by_urgency(report)) {
    if (row->outcome == Outcome::pass || is_plain_regression(*row)) continue;
    const auto [entry, is_new] = index_by_text.emplace(
        std::tuple(row->configuration.workload, row->message, row->outcome), advice.size());
    if (is_new) advice.emplace_back();
    advice[entry->second].rows.push_back(row);
  }
  return advice;
}

std::optional<std::string> describe_outputs(const Report& report) {
  const auto measured =
      static_cast<std::size_t>(std::ranges::count(report.rows, Status::measured, &Row::status));
  if (measured == 0 || report.audit) return std::nullopt;
  const auto count = [&](Outputs outputs) {
    return static_cast<std::size_t>(std::ranges::count_if(report.rows, [&](const Row& row) {
      return row.status == Status::measured && row.outputs == outputs;
    }));
  };
  const auto rows = [](std::size_t number) { return format_count(number, "configuration"); };
  if (count(Outputs::unchecked) == measured) return "Outputs were not checked.";
  std::vector<std::string> parts;
  if (count(Outputs::differ) > 0) parts.push_back("differ in " + rows(count(Outputs::differ)));
  if (count(Outputs::match) > 0)
    parts.push_back(count(Outputs::match) == report.rows.size() ? "match"
                                                                : "match in " + rows(count(Outputs::match)));
  return fmt::format("Head's outputs were compared with base's, and {}.{}", fmt::join(parts, " and "),
                     count(Outputs::unchecked) > 0
                         ? fmt::format(" They were not checked in {}.", rows(count(Outputs::unchecked)))
                         : "");
}

std::vector<std::string> collect_notes(const Report& report) {
  std::vector<std::string> notes = describe_changes(report.workload_changes);
  notes.insert(notes.begin(), report.notes.begin(), report.notes.end());
  if (!report.packages.empty()) notes.insert(notes.begin(), describe_packages(report.packages));
  std::ranges::move(describe_compiling(report), std::back_inserter(notes));
  if (const auto spared = std::ranges::count(report.rows, false, &Row::is_timed)) {
    notes.push_back(
        fmt::format("The change cannot reach {}, so {} not timed: no changed function can run there, and no "
                    "changed file is read. {} times every row.",
                    format_count(static_cast<std::size_t>(spared), "row"),
                    spared == 1 ? "it was" : "they were", report.spell_setting("time_all", "true")));
  }
  std::set<std::string> said;
  for (const Row& row : report.rows) {
    std::vector<std::string> texts = describe_new_spills(row);
    if (const auto gain = row.speedup_over_compiled()) {
      texts.push_back(
          fmt::format("Plain torch.compile gives the reference about {}, so the candidate's speed-up over "
                      "that is about {}{}.",
                      format_speedup(*row.compiled_speedup), format_speedup(*gain),
                      report.rows.size() > 1 ? " at " + RowLabels(report).variant(row) : ""));
    }
    if (row.outcome == Outcome::pass)
      std::ranges::copy(row.status == Status::measured ? row.notes : std::vector{row.message},
                        std::back_inserter(texts));
    for (const std::string& text : texts) {
      std::string note = fmt::format("`{}`: {}", row.configuration.workload, text);
      if (said.insert(note).second) notes.push_back(std::move(note));
    }
  }
  return notes;
}

}  // namespace kernel_gate
