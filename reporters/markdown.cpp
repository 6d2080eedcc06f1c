#include "reporters/markdown.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "reporters/markdown_text.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

std::string_view sign_of(Outcome outcome) {
  return std::array{"✅", "⚠️", "❌"}.at(static_cast<std::size_t>(outcome));
}

std::string render_table(const std::vector<const Row*>& rows, const RowLabels& labels) {
  std::string text =
      "| Verdict | Workload | Configuration | Base | Head | Change | Interval "
      "|\n|---|---|---|--:|--:|--:|--:|\n";
  for (const TableLine& line : table_lines(rows)) {
    const Row& row = *line.row;
    const std::string variant =
        labels.variant(row) + (line.metric_name.empty() ? "" : ", " + line.metric_name + " time");
    const bool stands_out = line.metric != nullptr && (line.metric->verdict == Verdict::slower ||
                                                       line.metric->verdict == Verdict::faster);
    const std::string sign =
        line.is_first && row.outcome != Outcome::pass ? fmt::format("{} ", sign_of(row.outcome)) : "";
    text += fmt::format("| {0}{1} | {2} | {3} | {4} | {5} | {6}{7}{6} | {8} |\n", sign, line.verdict,
                        markdown_code(row.configuration.workload, InTable::yes),
                        markdown_prose(variant, InTable::yes), line.base, line.head, stands_out ? "**" : "",
                        line.change, line.interval);
  }
  return text;
}

std::string render_advice(const Advice& advice, const RowLabels& labels) {
  const Row& row = advice.first();
  const std::string others =
      advice.rows.size() > 1 ? fmt::format(", and {} more", advice.rows.size() - 1) : "";
  std::string text =
      fmt::format("\n{} {} ({}{}): {}\n", sign_of(row.outcome), markdown_code(row.configuration.workload),
                  markdown_prose(labels.variant(row)), others, markdown_prose(row.message));
  return row.log.empty() ? text : text + "\n" + markdown_block(row.log);
}

std::string folded(std::string_view title, std::string_view content) {
  return fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n", title, content);
}

}  // namespace

std::string render_markdown(const Report& report) {
  const RowLabels labels(report);
  std::vector<const Row*> urgent = rows_by_urgency(report);
  const auto first_passing = std::ranges::find(urgent, Outcome::pass, &Row::outcome);
  const std::vector<const Row*> passing(first_passing, urgent.end());
  urgent.erase(first_passing, urgent.end());

  std::string text = fmt::format("### {} kernel-gate: {} ({})\n", sign_of(report.outcome),
                                 headline_word(report), headline_counts(report));
  if (!urgent.empty()) text += "\n" + render_table(urgent, labels);
  for (const Advice& advice : collect_advice(report)) text += render_advice(advice, labels);
  for (const std::string& warning : report.run_warnings)
    text += fmt::format("\n{} {}\n", sign_of(Outcome::warn), markdown_prose(warning));
  for (const std::string& note : collect_notes(report))
    text += fmt::format("\nNote: {}\n", markdown_prose(note));
  if (!passing.empty())
    text += folded(format_count(passing.size(), urgent.empty() ? "configuration" : "other configuration"),
                   render_table(passing, labels));

  std::string about;
  for (const std::string& line : describe_run(report)) about += fmt::format("- {}\n", markdown_prose(line));
  return text + folded("How this was measured", about);
}

}  // namespace kernel_gate
