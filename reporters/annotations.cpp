#include "reporters/annotations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reporters/plain_text.hpp"
#include "reporters/summary.hpp"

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
  for (const auto& [unused, row] : ranked) {
    const std::string title = fmt::format(
        "kernel-gate: {} ({})", row->outputs == Outputs::differ ? "changed outputs" : name_of(row->verdict),
        labels.variant(*row));
    text += annotation(row->outcome,
                       fmt::format("file={},line={},title={}", property(row->configuration.workload),
                                   row->line, property(title)),
                       row->log.empty() ? row->message : row->message + "\n" + row->log);
  }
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
