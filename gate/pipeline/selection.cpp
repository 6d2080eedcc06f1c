#include "gate/pipeline/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "gate/system/hash.hpp"
#include "gate/system/path_pattern.hpp"

namespace kernel_gate {
namespace {

/// The last pattern that matches decides, as in a workflow's own `paths`.
bool is_listed(const std::vector<Located>& patterns, const std::string& file) {
  bool listed = patterns.front().value.starts_with('!');
  for (const Located& pattern : patterns) {
    const bool is_exception = pattern.value.starts_with('!');
    if (matches_path(pattern.value.substr(is_exception ? 1 : 0), file)) listed = !is_exception;
  }
  return listed;
}

bool can_be_touched(const std::vector<Located>& patterns, const Workspace& workspace, Report& report) {
  for (const Located& pattern : patterns) {
    const auto has_match = [&](Side side) {
      return std::ranges::any_of(workspace.snapshots[side].files,
                                 [&](const std::string& file) { return matches_path(pattern.value, file); });
    };
    if (pattern.value.starts_with('!') || std::ranges::any_of(both_sides, has_match)) continue;
    report.warn(fmt::format("{}: `{}` matches no file, so these `paths` skip nothing. Check the pattern.",
                            pattern.where, pattern.value));
    return true;
  }
  return std::ranges::any_of(workspace.changes.files,
                             [&](const std::string& file) { return is_listed(patterns, file); });
}

std::string key_on_any_device(const Job& job) {
  Configuration row = job.cell.configuration;
  row.device = Device::automatic;
  return row.key();
}

}  // namespace

bool uses_paths(const Config& config) {
  return !config.scope.paths.empty() || std::ranges::any_of(config.workloads, [](const WorkloadEntry& entry) {
    return !entry.scope.paths.empty();
  });
}

void skip_untouched(Plan& plan, const Workspace& workspace, const std::vector<std::string>& config_files,
                    Report& report) {
  const std::set<std::string>& changed = workspace.changes.files;
  if (changed.empty() ||
      std::ranges::any_of(config_files, [&](const std::string& file) { return changed.contains(file); }))
    return;
  std::map<std::vector<std::string>, bool> touched_by_patterns;
  for (Job& job : plan.jobs) {
    if (!job.is_runnable() || job.cell.paths.empty() || changed.contains(job.path.head)) continue;
    std::vector<std::string> patterns;
    for (const Located& pattern : job.cell.paths) patterns.push_back(pattern.value);
    const auto [touched, is_new] = touched_by_patterns.emplace(patterns, true);
    if (is_new) touched->second = can_be_touched(job.cell.paths, workspace, report);
    if (!touched->second) job.give_up(Status::untouched, "Skipped: this change touches none of its `paths`");
  }
}

void keep_shard(Plan& plan, const Plan& portable, const Shard& shard, int gpu_shards, Report& report) {
  std::set<std::string> needing_gpu;
  std::set<std::pair<bool, std::string>>
      order;  // Skipped rows last, so that they do not unbalance the shards.
  for (const Job& job : portable.jobs) {
    order.emplace(!job.is_runnable(), key_on_any_device(job));
    if (job.cell.needs_gpu && gpu_shards > 0) needing_gpu.insert(key_on_any_device(job));
  }
  const int other_shards = shard.count - gpu_shards;
  int dealt_to_gpus = 0;
  int dealt_to_others = 0;
  std::map<std::string, int> index_by_key;
  std::string deal;
  for (const auto& [unused, key] : order) {
    if (index_by_key.contains(key)) continue;
    index_by_key[key] = 1 + (needing_gpu.contains(key) ? other_shards + dealt_to_gpus++ % gpu_shards
                                                       : dealt_to_others++ % other_shards);
    deal += fmt::format("{} {}\n", index_by_key[key], key);
  }
  std::erase_if(plan.jobs, [&](const Job& job) {
    if (index_by_key.at(key_on_any_device(job)) == shard.index) return false;
    if (job.is_runnable()) plan.comparisons_elsewhere += job.cell.settings.metrics.size();
    return true;
  });
  report.shard = shard;
  report.matrix_id = hash_text(deal);
}

}  // namespace kernel_gate
