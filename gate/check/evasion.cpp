#include "gate/check/evasion.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernel_gate {
namespace {

/// What base's copy lacks, of the files that the row used, or of any if base failed.
std::optional<std::string> describe_missing(const Job& job, const Snapshot& base) {
  for (const auto& [path, cause] : base.missing) {
    if (job.row.status == Status::broken_at_base || job.used_files.contains(path))
      return fmt::format("Base's copy lacks `{}`: {}.", path, cause);
  }
  return std::nullopt;
}

}  // namespace

void find_evaded_rows(Roster& roster, const Workspace& workspace, const Task& task) {
  const std::optional<Config>& base = task.matrix.base;
  const std::vector<std::string_view> keys = changed_setup_keys(base.value_or(Config{}), task.matrix.head);
  const bool picks_interpreter =
      base && std::ranges::any_of(keys, [](std::string_view key) { return key.ends_with("python"); });
  for (Job& job : roster.jobs) {
    const Status status = job.row.status;
    const bool is_skipped =
        status == Status::unreachable || status == Status::unsupported || status == Status::unmet;
    std::vector<Gap>& gaps = job.row.gaps;
    if (auto missing = describe_missing(job, workspace.snapshots.base)) {
      gaps.push_back({Claim::fair_judge, std::move(*missing)});
    } else if (task.looks_for_evasion && status == Status::incomparable && !job.has_random_shapes) {
      gaps.push_back({Claim::fair_judge, "So this change cannot be measured."});
    } else if (task.looks_for_evasion &&
               ((status == Status::broken_at_base && !keys.empty()) || (is_skipped && picks_interpreter))) {
      gaps.push_back({Claim::fair_judge,
                      fmt::format("This change edits `{}`, which may be why.", fmt::join(keys, "`, `"))});
    }
  }
}

}  // namespace kernel_gate
