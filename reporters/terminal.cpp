#include "reporters/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reporters/audit.hpp"
#include "reporters/culprit.hpp"
#include "reporters/op_text.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

enum Column : std::size_t {
  verdict,
  workload,
  variant,
  metric,
  base,
  head,
  change,
  interval,
  drawing,
  column_count
};
using Cells = std::array<std::string, column_count>;

constexpr std::string_view dim = "2";

std::string_view colour_of(Outcome outcome) {
  return std::array{"1;32", "1;33", "1;31"}.at(static_cast<std::size_t>(outcome));
}

std::string_view mark_of(Outcome outcome) {
  return std::array{"ok", "WARN", "FAIL"}.at(static_cast<std::size_t>(outcome));
}

class TerminalReport {
 public:
  TerminalReport(const Report& report, const TerminalStyle& style)
      : report_(report), style_(style), labels_(report) {}

  std::string render() {
    add_audit();
    add_table();
    add_causes();
    for (const auto& [outcome, advice] : general_advice(report_)) add_remark(outcome, advice);
    for (const Advice& advice : collect_advice(report_)) add_advice(advice);
    for (const std::string& warning : report_.general_warnings()) add_remark(Outcome::warn, warning);
    text_ += '\n';
    if (const auto outputs = describe_outputs(report_)) text_ += sentences(*outputs, "");
    for (const std::string& note : collect_notes(report_)) text_ += sentences("Note: " + note, "");
    for (std::string line : describe_run(report_)) {
      std::erase(line, '`');
      text_ += paint(printable_line(line), dim) + '\n';
    }
    if (!report_.page_url.empty()) text_ += "Uploaded: " + printable_line(report_.page_url) + '\n';
    return fmt::format("{}{}: {}\n", text_, paint(headline_word(report_), colour_of(report_.outcome)),
                       headline_counts(report_));
  }

  const std::string& add_causes() {
    for (const Advice& explained : collect_explained(report_)) add_cause(explained);
    return text_;
  }

 private:
  [[nodiscard]] std::string paint(std::string_view text, std::string_view code) const {
    return style_.colour && !code.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
  }

  [[nodiscard]] std::string sentences(std::string_view text, std::string_view indent) const {
    return wrap(printable_line(text), indent, std::min<std::size_t>(style_.width, 110));
  }

  [[nodiscard]] Cells cells_of(const TableLine& line) const {
    const bool has_estimate = line.metric != nullptr && line.metric->estimate;
    return {line.verdict,
            line.is_first ? printable_line(line.row->configuration.workload) : "",
            line.is_first ? printable_line(labels_.variant(*line.row)) : "",
            line.metric_name,
            line.base,
            line.head,
            line.change,
            line.interval,
            has_estimate ? draw_interval(*line.metric->estimate, line.metric->thresholds.band) : ""};
  }

  void add_audit() {
    const std::vector<AuditLine> lines = audit_lines(report_);
    if (lines.empty()) return;
    const std::string titles = fmt::format("{:18}{:9}", "check", "result");
    text_ += paint(titles + "evidence", dim) + '\n';
    for (const auto& [check, result, tone, evidence] : lines) {
      const std::string wrapped = sentences(evidence, std::string(titles.size(), ' '));
      text_ += fmt::format("{:18}{}", check, paint(result, colour_of(tone)));
      text_ += wrapped.size() <= titles.size() + 1 ? "\n" : wrapped.substr(18 + result.size());
    }
    text_ += '\n';
  }

  void add_table() {
    const std::vector<TableLine> lines = table_lines(rows_by_urgency(report_));
    std::vector<Cells> rows;
    std::array<std::size_t, column_count> widths{};
    const Cells titles{"verdict", "workload", "", "", "base", "head", "change", "interval", "    |band |"};
    for (const TableLine& line : lines) {
      const Cells& cells = rows.emplace_back(cells_of(line));
      for (std::size_t column = 0; column < column_count; ++column) {
        if (!cells.at(column).empty())
          widths.at(column) =
              std::max({widths.at(column), display_width(cells.at(column)), titles.at(column).size()});
      }
    }
    const auto add_gap = [](std::size_t total, std::size_t width) {
      return width == 0 ? total : total + width + 2;
    };
    if (std::accumulate(widths.begin(), widths.end(), std::size_t{0}, add_gap) > style_.width + 2)
      widths[interval] = 0;

    text_ += paint(format_line(titles, widths, ""), dim) + '\n';
    for (std::size_t index = 0; index < lines.size(); ++index) {
      const Row& row = *lines[index].row;
      const bool is_plain = row.outcome == Outcome::pass && row.verdict != Verdict::faster;
      text_ += format_line(rows[index], widths, is_plain ? "" : colour_of(row.outcome)) + '\n';
    }
  }

  [[nodiscard]] std::string format_line(const Cells& cells,
                                        const std::array<std::size_t, column_count>& widths,
                                        std::string_view colour) const {
    std::string line;
    for (std::size_t column = 0; column < column_count; ++column) {
      if (widths.at(column) == 0) continue;
      const std::string padding(widths.at(column) - display_width(cells.at(column)), ' ');
      const std::string cell = paint(cells.at(column), column == verdict ? colour : "");
      line += (column >= base && column <= interval ? padding + cell : cell + padding) + "  ";
    }
    return line.substr(0, line.find_last_not_of(' ') + 1);
  }

  void add_remark(Outcome outcome, const std::string& remark) {
    text_ += fmt::format("\n{}\n{}", paint(mark_of(outcome), colour_of(outcome)), sentences(remark, "  "));
  }

  void add_title(std::string_view mark, const Advice& advice) {
    const Row& row = advice.first();
    text_ +=
        fmt::format("\n{} {} ({})\n", paint(mark, colour_of(row.outcome)),
                    printable_line(row.configuration.workload), printable_line(labels_.variants(advice)));
  }

  void add_advice(const Advice& advice) {
    const Row& row = advice.first();
    add_title(mark_of(row.outcome), advice);
    text_ += sentences(row.message, "  ") + quoted_log(row.log);
  }

  void add_cause(const Advice& explained) {
    const Row& row = explained.first();
    add_title("WHY", explained);
    text_ += sentences(describe_cause(row), "  ");
    for (const std::string& edit : list_edits(row))
      text_ += "    " + shortened(printable_line(edit), 2 * line_width) + '\n';
    std::vector<std::vector<std::string>> cells{{"share", "time", "", "op", "calls", "where", ""}};
    for (const auto& [share, added, op, change, calls, module, source, is_touched] : main_changes(row)) {
      const std::string place = source.place() + (is_touched ? " (edited)" : "");
      cells.push_back({share, added, change, shortened(printable_line(op), 60), calls, printable_line(place),
                       shortened(printable_line(module.empty() ? source.text : module), 60)});
    }
    const std::vector<std::string> lines = align_columns(cells);
    for (std::size_t index = 0; lines.size() > 1 && index < lines.size(); ++index)
      text_ += "    " + paint(lines[index], index == 0 ? dim : "") + '\n';
    for (const Suggestion& suggestion : row.explanation->suggestions)
      text_ += sentences(fmt::format("Try: {} {}", describe_suggestion(suggestion), trusted_link(suggestion)),
                         "  ");
  }

  const Report& report_;
  const TerminalStyle& style_;
  RowLabels labels_;
  std::string text_;
};

}  // namespace

std::string render_terminal(const Report& report, const TerminalStyle& style) {
  return TerminalReport(report, style).render();
}

std::string render_causes(const Report& report, const TerminalStyle& style) {
  return TerminalReport(report, style).add_causes();
}

std::string draw_interval(const Estimate& estimate, double band) {
  constexpr long centre = 7;
  constexpr long cells_per_band = 3;
  constexpr long last = 19;  // More room on the slow side, where the news is.
  const auto cell_of = [&](double change) {
    return static_cast<std::size_t>(
        centre + std::lround(std::clamp<double>(change / band * cells_per_band, -centre, last - centre)));
  };
  std::string drawn(last + 1, ' ');
  for (std::size_t cell = cell_of(estimate.low); cell <= cell_of(estimate.high); ++cell) drawn[cell] = '-';
  drawn[centre - cells_per_band] = drawn[centre + cells_per_band] = '|';
  drawn[cell_of(estimate.median)] = 'o';
  if (drawn.front() != ' ') drawn.front() = '<';
  if (drawn.back() != ' ') drawn.back() = '>';
  return drawn;
}

}  // namespace kernel_gate
