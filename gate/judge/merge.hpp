#pragma once

#include <string>
#include <vector>

#include "gate/result/report.hpp"

namespace kernel_gate {

struct SavedReport {
  std::string file;
  Report report;
};

/// One report, yet to be judged, from the shards of a run or from runs over different rows. A row that one
/// left out and another measured counts as measured. Shards that are absent become `missing_shards`.
/// `id` is for the new report; a single whole report keeps its own.
/// Throws UsageError if they are of different commits or matrices, or if two measured the same row.
Report merge_reports(std::vector<SavedReport> saved, const std::string& id);

}  // namespace kernel_gate
