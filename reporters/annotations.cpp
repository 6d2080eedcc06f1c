#include "reporters/annotations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reporters/culprit.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t longest_message = 4000;
constexpr std::size_t most_rows_annotated = 50;

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : without_commands(printable(shortened(text, longest_message))))
    result += special.find(letter) == std::string_view::npos ? std::string(1, letter)
                                                             : fmt::format("%{:02X}", letter);
  return result;
}

std::string property(std::string_view text) {
  return escaped(text, "%\n:,");
}

std::string annotation(Outcome outcome, const std::string& properties, std::string_view message) {
  return fmt::format("::{} {}::{}\n", outcome == Outcome::fail ? "error" : "warning", properties,
                     escaped(message, "%\n"));
}

/// On the line that got slower, if that is known.
std::string annotate_row(const Row& row, const RowLabels& labels) {
  std::string_view fault = name_of(row.verdict);
  if (row.uses_more_memory() && row.verdict != Verdict::slower) fault = "more memory";
  if (row.outputs == Outputs::differ) fault = "changed outputs";
  SourceLine place{row.configuration.workload, row.line};
  const SourceLine* blamed = find_blamed_line(row);
  if (blamed != nullptr && !blamed->file.starts_with(package_prefix)) place = *blamed;
  return annotation(row.outcome,
                    fmt::format("file={},line={},title={}", property(place.file), place.line,
                                property(fmt::format("kernel-gate: {} ({})", fault, labels.variant(row)))),
                    describe_in_full(row));
}

}  // namespace

std::string error_annotation(std::string_view message) {
  return annotation(Outcome::fail, "title=kernel-gate", message);
}

std::string warning_annotation(std::string_view message) {
  return annotation(Outcome::warn, "title=kernel-gate", message);
}

std::string render_annotations(const Report& report) {
  std::string text;
  if (const auto missing = describe_missing_shards(report)) text += error_annotation(*missing);
  for (const std::string& warning : report.general_warnings()) text += warning_annotation(warning);

  std::map<std::pair<std::string, Outcome>, int> earlier_rows;
  std::vector<std::pair<int, const Row*>> ranked;
  for (const Row* row : rows_by_urgency(report)) {
    if (row->outcome != Outcome::pass)
      ranked.emplace_back(earlier_rows[{row->configuration.workload, row->outcome}]++, row);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) {
    return std::pair(entry.second->outcome != Outcome::fail, entry.first);
  });
  ranked.resize(std::min(ranked.size(), most_rows_annotated));

  const RowLabels labels(report);
  for (const auto& [unused, row] : ranked) text += annotate_row(*row, labels);
  return text;
}

std::string without_commands(std::string_view text) {
  std::string result;
  bool is_line_blank = true;  // The runner trims Unicode's spaces too, so only visible ASCII counts.
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    result += letter;
    const std::string_view rest = text.substr(index);
    if ((is_line_blank && rest.starts_with("::")) || rest.starts_with("##[")) result += ' ';
    is_line_blank = letter == '\n' || letter == '\r' || (is_line_blank && (letter <= ' ' || letter > '~'));
  }
  return result;
}

}  // namespace kernel_gate
