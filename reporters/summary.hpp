#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gate/result/report.hpp"

// What every format says, before it is dressed. In sentences, names are between backticks.
namespace kernel_gate {

/// "Failed", "Passed", "Passed with warnings" or, with no row measured, "Nothing was measured".
std::string_view headline_word(const Report& report);

/// "2%", or "2% to 5%". There must be a value.
std::string percent_range(const std::set<double>& values, std::string_view sign);

/// The counts: "2 slower, 4 equivalent".
std::string headline_counts(const Report& report);

/// Failures first, then warnings; within each, regressions first and the largest first.
std::vector<const Row*> rows_by_urgency(const Report& report);

/// Rows that have the same thing to say, so that it is said once.
struct Advice {
  std::vector<const Row*> rows;

  [[nodiscard]] const Row& first() const { return *rows.front(); }
};

/// Names rows by the axes that vary in this report.
class RowLabels {
 public:
  explicit RowLabels(const Report& report);

  /// "batch 8, float16". The batch size is always there, unless the row is a suite's.
  [[nodiscard]] std::string variant(const Row& row) const;
  /// "batch 8, and 2 more"
  [[nodiscard]] std::string variants(const Advice& advice) const;
  /// The axes that all rows share: "pytorch_eager, float32, 1 thread, cpu".
  [[nodiscard]] const std::string& common() const { return common_; }
  /// By file, the terms that all names of a suite have.
  [[nodiscard]] const std::map<std::string, std::vector<std::string>>& shared_terms() const {
    return shared_terms_;
  }

 private:
  std::vector<bool> varies_;
  std::string common_;
  std::map<std::string, std::vector<std::string>> shared_terms_;
};

/// One line of a table: a metric of a row, or a row that has none.
struct TableLine {
  const Row* row = nullptr;
  const Metric* metric = nullptr;
  bool is_first = true;  ///< Of its row.
  std::string verdict;
  std::string metric_name;  ///< Empty on the CPU, where there is only one.
  std::string base;
  std::string head;
  std::string change;
  std::string interval;
};

std::vector<TableLine> table_lines(const std::vector<const Row*>& rows);

/// Empty if none is.
std::optional<std::string> describe_missing_shards(const Report& report);

/// What the table cannot say about the run: missing shards, and what to do about its regressions.
std::vector<std::pair<Outcome, std::string>> general_advice(const Report& report);

/// For the rows that fail or warn, in the order of `rows_by_urgency`. Plain regressions are left to the
/// table.
std::vector<Advice> collect_advice(const Report& report);

/// In how many rows the outputs were compared and matched. Empty if no row got that far, or it is an audit.
std::optional<std::string> describe_outputs(const Report& report);

/// Changed workload files, new spills, and what passing rows have to say.
std::vector<std::string> collect_notes(const Report& report);

/// Its GPU, if it has one, and its CPU.
std::string name_hardware(const Machine& machine);

/// The revisions, the machine and the method.
std::vector<std::string> describe_run(const Report& report);

}  // namespace kernel_gate
