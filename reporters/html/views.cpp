#include "reporters/html/views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/result/units.hpp"
#include "reporters/audit.hpp"
#include "reporters/culprit.hpp"
#include "reporters/html/charts.hpp"
#include "reporters/kernel_text.hpp"
#include "reporters/op_text.hpp"
#include "reporters/profile_text.hpp"

namespace kernel_gate::html {
namespace {

constexpr std::size_t most_open_rows = 5;
constexpr double least_open_share = 0.1;  // Of the largest change of an op.

Data op_cells(const Op& op, const Data& details, bool is_touched = false) {
  return {{"label", label_of(op)},    {"details", details},
          {"module", module_of(op)},  {"place", op.source.file.empty() ? "" : op.source.place()},
          {"is_touched", is_touched}, {"source", op.source.text}};
}

Data suggestion_view(const Suggestion& suggestion) {
  return {{"text", prose(describe_suggestion(suggestion))}, {"url", trusted_link(suggestion)}};
}

Data difference_view(const Row& row) {
  const Explanation& explanation = *row.explanation;
  double largest = 1e-15;
  for (const OpChange& change : explanation.ops)
    largest = std::max(largest, std::abs(change.added_seconds()));
  Data large;
  Data small;
  std::vector<const Op*> ops;
  for (const OpChange& change : explanation.ops) {
    const auto& [base, head] = change.sides;
    const ChangeLine line = line_for(row, change);
    const bool has_both = base.calls > 0 && head.calls > 0;
    const std::string shapes =
        has_both && base.shapes != head.shapes ? base.shapes + " to " + head.shapes : change.op().shapes;
    ops.push_back(&head);
    (std::abs(change.added_seconds()) < least_open_share * largest ? small : large)
        .push_back({{"number", ops.size()},
                    {"share", line.share},
                    {"added", line.added},
                    {"op", op_cells(change.op(), shapes, change.is_touched)},
                    {"calls", line.calls},
                    {"base", base.calls > 0 ? format_time(base.seconds) : "absent"},
                    {"head", head.calls > 0 ? format_time(head.seconds) : "removed"},
                    {"bar", signed_bar(change.added_seconds() / largest)},
                    {"roof", describe_roof(change.op())}});
  }
  return {
      {"cause", prose(describe_cause(row))},
      {"edits", fmt::format("{}", fmt::join(list_edits(row), "\n"))},
      {"unexplained", ops.empty() ? "" : format_share(1 - row.share_of_change(explanation.added_seconds()))},
      {"suggestions", ops.empty() ? Data() : list_of(explanation.suggestions, suggestion_view)},
      {"large", table_of(large)},
      {"small", table_of(small)},
      {"small_count", format_count(small.size(), "smaller change")},
      {"roofline", explanation.peaks ? roofline_chart(ops, *explanation.peaks) : Data()}};
}

std::string describe_peak_memory(const Row& row) {
  std::vector<std::string> parts;
  for (const PeakMemory& peak : row.memory) {
    parts.push_back(fmt::format("on the {}, {} at base and {} at head", name_of(peak.place),
                                format_bytes(peak.bytes.base), format_bytes(peak.bytes.head)));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

Data audit_view(const AuditLine& line) {
  return {{"check", line.check},
          {"result", badge(name_of(line.tone), line.result)},
          {"evidence", prose(line.evidence)}};
}

Data table_line_view(const TableLine& line) {
  return {{"verdict", badge(name_of(line.row->outcome), line.verdict)},
          {"metric", line.metric_name},
          {"base", line.base},
          {"head", line.head},
          {"change", line.change},
          {"interval", line.interval},
          {"chart", line.metric == nullptr ? Data() : interval_chart(*line.metric)}};
}

Data limits_view(const Cells& cells) {
  constexpr std::size_t name_column = 1;
  Data line;
  for (const std::string& cell : cells)
    line.push_back({{"text", cell}, {"is_figure", line.size() != name_column}});
  return line;
}

Data profile_view(const Profile& profile, const ProfileRun& run, std::size_t most_ops) {
  if (!profile.problem.empty())
    return {{"key", profile.configuration.key()}, {"problem", prose(profile.problem)}, {"log", profile.log}};
  Data lines;
  std::vector<const Op*> ops;
  for (const ProfiledOp& entry : shown_ops(profile, most_ops)) {
    const Op& op = *ops.emplace_back(&entry.op);
    Data details = list_of(entry.device_work, describe_work);
    details.insert(details.begin(), op.shapes);
    lines.push_back({{"number", ops.size()},
                     {"share", format_share(op.seconds / profile.whole_seconds())},
                     {"time", format_time(op.seconds)},
                     {"calls", format_calls(op.calls)},
                     {"op", op_cells(op, details)}});
  }
  const std::vector<Cells> limits = tabulate_limits(profile, most_ops);
  return {{"key", profile.configuration.key()},
          {"problem", nullptr},
          {"call", prose(describe_call(profile) + " " + describe_cost(profile, run))},
          {"suggestions", list_of(profile.suggestions, suggestion_view)},
          {"is_on_gpu", profile.device.has_value()},
          {"lines", std::move(lines)},
          {"remainder", prose(describe_remainder(profile, most_ops))},
          {"device", list_of(describe_device(profile), prose)},
          {"limits_title", limits_title},
          {"limit_columns", limits_view(limits.front())},
          {"limits", list_of(std::span(limits).subspan(1), limits_view)},
          {"roofline", profile.peaks ? roofline_chart(ops, *profile.peaks) : Data()},
          {"notes", list_of(profile.notes, prose)}};
}

}  // namespace

Data report_view(const Report& report, const Data& links) {
  const RowLabels labels(report);
  Data lines;
  Data rows;
  for (const Row* row : rows_by_urgency(report)) {
    const std::size_t number = rows.size() + 1;
    const Data name{
        {"number", number}, {"workload", row->configuration.workload}, {"variant", labels.variant(*row)}};
    for (const TableLine& line : table_lines({row})) lines.emplace_back(table_line_view(line)).update(name);
    rows.push_back({{"is_open", number == 1 || (number <= most_open_rows && row->outcome != Outcome::pass)},
                    {"verdict", badge(name_of(row->outcome), name_of(row->verdict))},
                    {"links", links.value(row->configuration.key(), Data())},
                    {"message", prose(row->message)},
                    {"log", row->log},
                    {"samples", list_of(row->metrics, samples_charts)},
                    {"memory", describe_peak_memory(*row)},
                    {"kernels", list_of(row->kernel_changes,
                                        [](const KernelChange& change) {
                                          return prose(describe_kernel_change(change));
                                        })},
                    {"difference", row->explanation ? difference_view(*row) : Data()}});
    rows.back().update(name);
  }
  Data advice;
  for (const auto& [outcome, text] : general_advice(report))
    advice.push_back({{"tone", name_of(outcome)}, {"text", prose(text)}});
  return {{"headline", badge(name_of(report.outcome), headline_word(report))},
          {"counts", headline_counts(report)},
          {"method", list_of(describe_run(report), prose)},
          {"advice", std::move(advice)},
          {"warnings", list_of(report.general_warnings(), prose)},
          {"audit", list_of(audit_lines(report), audit_view)},
          {"lines", std::move(lines)},
          {"notes", list_of(collect_notes(report), prose)},
          {"rows", std::move(rows)}};
}

Data profiles_view(const ProfileRun& run, std::size_t most_ops) {
  return {{"hardware", name_hardware(run.machine)},
          {"warnings", list_of(run.warnings, prose)},
          {"profiles",
           list_of(run.profiles, [&](const Profile& one) { return profile_view(one, run, most_ops); })}};
}

}  // namespace kernel_gate::html
