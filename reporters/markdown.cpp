#include "reporters/markdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "gate/result/units.hpp"
#include "reporters/audit.hpp"
#include "reporters/culprit.hpp"
#include "reporters/markdown_text.hpp"
#include "reporters/op_text.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

using Items = std::span<const std::string>;

constexpr std::size_t longest_name = 200;
constexpr std::size_t longest_sentence = 1500;
constexpr std::size_t longest_log = 4000;
// Table heads, folds and the line about what is left out.
constexpr std::size_t frame_bytes = 2000;
constexpr std::size_t most_open_rows = 10;
constexpr std::size_t most_open_remarks = 5;
constexpr std::size_t most_suggestions = 3;

std::string_view sign_of(Outcome outcome) {
  return std::array{"✅", "⚠️", "❌"}.at(static_cast<std::size_t>(outcome));
}

/// Those that the report's sentences may quote.
std::vector<std::string> names_with_backticks(const Report& report) {
  std::set<std::string> names;
  const auto add = [&](std::initializer_list<std::string> found) {
    std::ranges::copy_if(found, std::inserter(names, names.end()),
                         [](const std::string& name) { return name.find('`') != std::string::npos; });
  };
  for (const Row& row : report.rows) {
    add({row.configuration.workload, row.configuration.case_name.value_or("")});
    for (const KernelChange& change : row.kernel_changes) add({change.base.name, change.head.name});
    if (!row.explanation) continue;
    for (const Cause& cause : row.explanation->causes) add({cause.source.file});
    for (const OpChange& change : row.explanation->ops)
      add({change.op().name, change.op().within, change.op().module, change.op().source.file});
  }
  for (const WorkloadChange& change : report.workload_changes)
    add({change.workload, change.renamed_from.value_or("")});
  if (report.is_verification()) add({report.audit->files->base, report.audit->files->head});
  return {names.begin(), names.end()};
}

/// Turns the report's sentences into Markdown.
struct Sentences {
  std::vector<std::string> names;

  std::string operator()(std::string_view text) const {
    return markdown_prose(shortened(text, longest_sentence), InTable::no, names);
  }
};

std::string workload_of(const Row& row, InTable in_table) {
  return markdown_code(shortened(row.configuration.workload, longest_name), in_table);
}

/// Keeps a figure and its unit on one line of a narrow column.
std::string unbroken(std::string time) {
  const auto space = time.find(' ');
  return space == std::string::npos ? time : time.replace(space, 1, "\u00A0");
}

std::string render_row(const Row& row, const RowLabels& labels) {
  std::string text;
  for (const TableLine& line : table_lines({&row})) {
    const std::string variant = shortened(labels.variant(row), longest_name) +
                                (line.metric_name.empty() ? "" : ", " + line.metric_name + " time");
    const bool stands_out = line.metric != nullptr && (line.metric->verdict == Verdict::slower ||
                                                       line.metric->verdict == Verdict::faster);
    const std::string sign =
        line.is_first && row.outcome != Outcome::pass ? fmt::format("{}\u00A0", sign_of(row.outcome)) : "";
    text += fmt::format("| {0}{1} | {2} | {3} | {4} | {5} | {6}{7}{6} | {8} |\n", sign, line.verdict,
                        workload_of(row, InTable::yes), markdown_plain(variant), unbroken(line.base),
                        unbroken(line.head), stands_out ? "**" : "", line.change, line.interval);
  }
  return text;
}

std::string title_of(const Advice& advice, const RowLabels& labels) {
  return fmt::format("{} ({})", workload_of(advice.first(), InTable::no),
                     markdown_plain(shortened(labels.variants(advice), longest_name)));
}

std::string render_advice(const Advice& advice, const RowLabels& labels, const Sentences& sentence) {
  const Row& row = advice.first();
  std::string text =
      fmt::format("\n{} {}: {}\n", sign_of(row.outcome), title_of(advice, labels), sentence(row.message));
  return row.log.empty() ? text : text + "\n" + markdown_block(shortened(row.log, longest_log));
}

std::string render_cause(const Advice& explained, const RowLabels& labels, const Sentences& sentence) {
  const Row& row = explained.first();
  std::string text =
      fmt::format("\n**Why** {}: {}\n", title_of(explained, labels), sentence(describe_cause(row)));
  std::vector<std::string> edits = list_edits(row);
  for (std::string& edit : edits) edit = shortened(printable_line(edit), 2 * longest_name);
  if (!edits.empty()) text += "\n" + markdown_block(fmt::format("{}", fmt::join(edits, "\n")), "diff");
  const std::vector<ChangeLine> lines = main_changes(row);
  if (!lines.empty()) text += "\n| Share | Time | Op | Calls | Where |\n|--:|--:|---|---|---|\n";
  const auto code = [](const std::string& name) {
    return markdown_code(shortened(name, longest_name), InTable::yes);
  };
  for (const auto& [share, added, op, change, calls, module, source, is_touched] : lines) {
    text += fmt::format("| {} | {} | {} {} | {} | {}{} {} |\n", share, unbroken(added),
                        change.empty() ? op : code(op), change, calls, code(source.place()),
                        is_touched ? " (edited)" : "", code(module.empty() ? source.text : module));
  }
  const std::vector<Suggestion>& suggestions = row.explanation->suggestions;
  for (const Suggestion& suggestion :
       std::span(suggestions).first(std::min(suggestions.size(), most_suggestions))) {
    const std::string link = trusted_link(suggestion);
    text += fmt::format("\n**Try** {}{}\n", sentence(describe_suggestion(suggestion)),
                        link.empty() ? "" : fmt::format(" [More]({})", link));
  }
  return text;
}

std::string joined(Items items) {
  return fmt::format("{}", fmt::join(items, ""));
}

std::string as_table(Items rows) {
  return "\n| Verdict | Workload | Configuration | Base | Head | Change | Interval "
         "|\n|---|---|---|--:|--:|--:|--:|\n" +
         joined(rows);
}

/// `content` starts with a newline.
std::string folded(std::string_view title, std::string_view content) {
  return fmt::format("\n<details><summary>{}</summary>\n{}\n</details>\n", title, content);
}

/// Folded if a pull request passes it.
std::string render_audit(const Report& report, const std::vector<std::string>& names) {
  const std::vector<AuditLine> lines = audit_lines(report);
  if (lines.empty()) return "";
  std::string table = "\n| Check | Result | Evidence |\n|---|---|---|\n";
  for (const auto& [check, result, tone, evidence] : lines) {
    table += fmt::format("| `{}` | {}\u00A0{} | {} |\n", check, sign_of(tone), unbroken(result),
                         markdown_prose(evidence, InTable::yes, names));
  }
  const bool is_news = report.is_verification() || report.decision != Decision::accepted;
  return is_news ? table : folded("Audit: accepted", table);
}

/// Pieces of text in order of importance, of which the first few are shown.
struct Section {
  std::vector<std::string> items;
  std::size_t shown = 0;

  /// Shows more, within `1 / parts` of the room that is left.
  void take(std::size_t& room, std::size_t parts) {
    for (std::size_t share = room / parts; shown < items.size() && items[shown].size() <= share; ++shown) {
      share -= items[shown].size();
      room -= items[shown].size();
    }
  }

  [[nodiscard]] std::size_t left_out() const { return items.size() - shown; }
  [[nodiscard]] Items all_shown() const { return Items(items).first(shown); }

  [[nodiscard]] std::string open(std::size_t most, std::string (*render)(Items)) const {
    const std::size_t count = std::min(shown, most);
    return count == 0 ? "" : render(all_shown().first(count));
  }

  [[nodiscard]] std::string rest(std::size_t most_open, std::string_view noun,
                                 std::string (*render)(Items)) const {
    if (shown <= most_open) return "";
    return folded(format_count(shown - most_open, noun), render(all_shown().subspan(most_open)));
  }

  [[nodiscard]] std::string as_remarks(std::string_view noun) const {
    return open(most_open_remarks, joined) + rest(most_open_remarks, noun, joined);
  }
};

class MarkdownReport {
 public:
  MarkdownReport(const Report& report, const MarkdownStyle& style) : style_(style) {
    const std::string job =
        report.job && !report.job->title.empty()
            ? fmt::format(" ({})", markdown_plain(shortened(report.job->title, longest_name)))
            : "";
    headline_ = fmt::format("### {} kernel-gate{}: {} ({})\n", sign_of(report.outcome), job,
                            headline_word(report), headline_counts(report));
    const Sentences sentence{names_with_backticks(report)};
    if (report.audit) headline_ += render_audit(report, sentence.names);
    if (!report.page_url.empty())
      page_link_ = fmt::format("\n[Samples, profiles and history on the dashboard](<{}>)\n", report.page_url);
    const RowLabels labels(report);
    for (const Row* row : rows_by_urgency(report)) {
      const bool is_news = row->outcome != Outcome::pass || row->verdict == Verdict::faster;
      (is_news ? news_ : passing_).items.push_back(render_row(*row, labels));
    }
    if (const auto outputs = describe_outputs(report)) outputs_ = fmt::format("\n{}\n", *outputs);
    for (const auto& [outcome, advice] : general_advice(report))
      general_.items.push_back(fmt::format("\n{} {}\n", sign_of(outcome), sentence(advice)));
    for (const Advice& explained : collect_explained(report))
      causes_.items.push_back(render_cause(explained, labels, sentence));
    for (const Advice& advice : collect_advice(report))
      advice_.items.push_back(render_advice(advice, labels, sentence));
    for (const std::string& warning : report.general_warnings())
      warnings_.items.push_back(fmt::format("\n{} {}\n", sign_of(Outcome::warn), sentence(warning)));
    for (const std::string& note : collect_notes(report))
      notes_.items.push_back(fmt::format("\nNote: {}\n", sentence(note)));
    for (const std::string& line : describe_run(report))
      about_.items.push_back(fmt::format("- {}\n", sentence(line)));
  }

  std::string render() {
    share_out_room();
    const std::size_t open_passing = style_.opens_passing_rows ? most_open_rows : 0;
    std::string text =
        headline_ + joined(general_.all_shown()) + news_.open(most_open_rows, as_table) +
        news_.rest(most_open_rows, "more notable configuration", as_table) + outputs_ +
        causes_.as_remarks("more cause") + advice_.as_remarks("more explanation") +
        warnings_.as_remarks("more warning") + notes_.as_remarks("more note") +
        passing_.open(open_passing, as_table) +
        passing_.rest(open_passing,
                      news_.items.empty() && open_passing == 0 ? "configuration" : "other configuration",
                      as_table);
    const std::size_t rows = news_.left_out() + passing_.left_out();
    const std::size_t remarks = general_.left_out() + causes_.left_out() + advice_.left_out() +
                                warnings_.left_out() + notes_.left_out();
    if (rows + remarks > 0) {
      text += fmt::format("\nLeft out for length: {} and {}, the least urgent. The job's log has them all.\n",
                          format_count(rows, "row"), format_count(remarks, "remark"));
    }
    const std::string link =
        style_.run_url.empty() ? "" : fmt::format("- [The job's log and summary](<{}>)\n", style_.run_url);
    return text + page_link_ + folded("How this was measured", "\n" + joined(about_.all_shown()) + link);
  }

 private:
  // First a share for each kind of news, so that none crowds out the others; then the rest, in order.
  void share_out_room() {
    std::size_t room = style_.most_bytes -
                       std::min(style_.most_bytes,
                                headline_.size() + page_link_.size() + style_.run_url.size() + frame_bytes);
    for (Section* section : {&general_, &about_, &warnings_, &advice_, &causes_}) section->take(room, 6);
    for (Section* section : {&news_, &general_, &advice_, &causes_, &warnings_, &notes_})
      section->take(room, 1);
    if (news_.left_out() == 0) passing_.take(room, 1);
  }

  const MarkdownStyle& style_;
  std::string headline_;
  std::string outputs_;
  std::string page_link_;
  Section news_;
  Section general_;
  Section causes_;
  Section advice_;
  Section warnings_;
  Section notes_;
  Section passing_;
  Section about_;
};

}  // namespace

std::string render_markdown(const Report& report, const MarkdownStyle& style) {
  return MarkdownReport(report, style).render();
}

std::string render_markdown_error(std::string_view cause) {
  return fmt::format("### {} kernel-gate: No verdict\n\n{}", sign_of(Outcome::fail),
                     markdown_block(shortened(cause, longest_log)));
}

}  // namespace kernel_gate
