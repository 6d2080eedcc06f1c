#include "gate/judge/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "gate/result/usage_error.hpp"

namespace kernel_gate {
namespace {

bool was_left_out(const RowFacts& row) {
  return row.status == Status::removed || row.status == Status::unreachable ||
         row.status == Status::unsupported || row.status == Status::untouched || row.status == Status::unmet;
}

void require_same_commits(const std::vector<SavedRecord>& saved) {
  for (const SavedRecord& other : saved) {
    for (const Side side : both_sides) {
      const std::string& first = saved.front().measurements.revisions[side].commit;
      const std::string& commit = other.measurements.revisions[side].commit;
      if (commit == first) continue;
      throw UsageError(fmt::format("{} has {} {}, and {} has {}. Merge the results of one change only.",
                                   saved.front().file, name_of(side), first.substr(0, 7), other.file,
                                   commit.substr(0, 7)));
    }
  }
}

std::vector<Shard> find_missing_shards(const std::vector<SavedRecord>& saved) {
  std::map<int, const SavedRecord*> by_index;
  for (const SavedRecord& next : saved) {
    const std::optional<Shard>& shard = next.measurements.shard;
    if (!shard) continue;
    const SavedRecord& first = by_index.empty() ? next : *by_index.begin()->second;
    if (shard->count != first.measurements.shard->count ||
        next.measurements.matrix_id != first.measurements.matrix_id) {
      throw UsageError(
          fmt::format("{} and {} are shards of different matrices. Give every shard the same flags and "
                      "configuration, but for "
                      "its own number.",
                      first.file, next.file));
    }
    if (const auto [earlier, is_new] = by_index.emplace(shard->index, &next); !is_new) {
      throw UsageError(fmt::format("{} and {} are both shard {}. Keep the later one.", earlier->second->file,
                                   next.file, shard->name()));
    }
  }
  std::vector<Shard> missing;
  const int count = by_index.empty() ? 0 : by_index.begin()->second->measurements.shard->count;
  for (int index = 1; index <= count; ++index) {
    if (!by_index.contains(index)) missing.push_back({index, count});
  }
  return missing;
}

class Merger {
 public:
  Merger(const Record& first, const std::string& id) : policy_(first.policy) {
    const RunFacts& run = first.measurements;
    static_cast<RunFacts&>(merged_) = {.id = id,
                                       .tool_version = run.tool_version,
                                       .started_at = run.started_at,
                                       .repository = run.repository,
                                       .repository_url = run.repository_url,
                                       .branch = run.branch,
                                       .default_branch = run.default_branch,
                                       .pull_request = run.pull_request,
                                       .revisions = run.revisions,
                                       .machine = run.machine,
                                       .seed = run.seed};
  }

  void add(SavedRecord& saved) {
    Measurements& part = saved.measurements;
    merged_.started_at = std::min(merged_.started_at, part.started_at);
    merged_.duration_seconds = std::max(merged_.duration_seconds, part.duration_seconds);
    merged_.budget_seconds = std::max(merged_.budget_seconds, part.budget_seconds);
    merged_.is_incomplete = merged_.is_incomplete || part.is_incomplete;
    policy_.strict = policy_.strict || saved.policy.strict;
    policy_.enforced = policy_.enforced && saved.policy.enforced;
    policy_.accepted = policy_.accepted && saved.policy.accepted;
    if (merged_.revisions.head.torch_version.empty()) merged_.revisions = part.revisions;
    merged_.missing_shards.insert(merged_.missing_shards.end(), part.missing_shards.begin(),
                                  part.missing_shards.end());
    merged_.runners.insert(merged_.runners.end(), part.runners.begin(), part.runners.end());
    if (!merged_.audit) merged_.audit = part.audit;
    if (merged_.packages.empty()) merged_.packages = part.packages;
    for (const std::string& warning : part.run_warnings) merged_.warn(warning);
    for (const std::string& note : part.notes) {
      if (notes_.insert(note).second) merged_.notes.push_back(note);
    }
    for (const WorkloadChange& change : part.workload_changes) {
      if (changed_workloads_.insert(change.workload).second) merged_.workload_changes.push_back(change);
    }
    const std::size_t first_part = merged_.parts.size();
    if (part.parts.empty()) part.parts.push_back({part.id, part.shard, part.machine, part.seed});
    merged_.parts.insert(merged_.parts.end(), part.parts.begin(), part.parts.end());
    for (MeasuredRow& row : part.rows) {
      row.part = first_part + row.part.value_or(0);
      add_row(std::move(row), saved.file);
    }
  }

  Record finish() {
    std::ranges::stable_sort(merged_.rows, {}, [](const RowFacts& row) {
      const Configuration& axes = row.configuration;
      return std::tie(axes.workload, axes.case_name, axes.runtime, axes.dtype, axes.batch_size, axes.threads,
                      axes.runner);
    });
    policy_.asks_only_correctness = merged_.is_verification();
    return {std::move(merged_), policy_};
  }

 private:
  void add_row(MeasuredRow row, const std::string& file) {
    const auto [entry, is_new] =
        places_.emplace(row.configuration.key(), std::pair(merged_.rows.size(), file));
    auto& [index, earlier_file] = entry->second;
    if (is_new) {
      if (index == most_rows)
        throw UsageError(fmt::format("{} brings the rows past the limit of {}.", file, most_rows));
      merged_.rows.push_back(std::move(row));
    } else if (!was_left_out(row)) {
      // Every shard lists a suite, and so finds it broken.
      if (row.configuration.is_of_suite() && row.status != Status::measured &&
          row.status == merged_.rows[index].status)
        return;
      if (!was_left_out(merged_.rows[index])) {
        throw UsageError(
            fmt::format("{} and {} both measured '{}'. Split the rows between them with --shard.",
                        earlier_file, file, entry->first));
      }
      merged_.rows[index] = std::move(row);
      earlier_file = file;
    }
  }

  Measurements merged_;
  Policy policy_;
  std::map<std::string, std::pair<std::size_t, std::string>> places_;  ///< By key: the row's index and file.
  std::set<std::string> notes_;
  std::set<std::string> changed_workloads_;
};

}  // namespace

Record merge_records(std::vector<SavedRecord> saved, const std::string& id) {
  // A file that was named twice, or copied, is one result.
  std::set<std::string> ids;
  std::erase_if(saved, [&](const SavedRecord& next) { return !ids.insert(next.measurements.id).second; });
  if (saved.size() == 1 && !saved.front().measurements.shard) {
    saved.front().measurements.backend_problems.clear();
    return std::move(saved.front());
  }
  require_same_commits(saved);
  const std::vector<Shard> missing = find_missing_shards(saved);
  std::ranges::stable_sort(
      saved, {}, [](const SavedRecord& next) { return next.measurements.shard.value_or(Shard{}).index; });

  Merger merger(saved.front(), id);
  for (SavedRecord& next : saved) merger.add(next);
  Record merged = merger.finish();
  std::ranges::copy(missing, std::back_inserter(merged.measurements.missing_shards));
  return merged;
}

}  // namespace kernel_gate
