#include "gate/workspace/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "gate/result/usage_error.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/path_pattern.hpp"
#include "gate/system/text.hpp"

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

bool can_be_touched(const std::vector<Located>& patterns, const Workspace& workspace, RunFacts& facts) {
  for (const Located& pattern : patterns) {
    const auto has_match = [&](Side side) {
      return std::ranges::any_of(workspace.snapshots[side].files,
                                 [&](const std::string& file) { return matches_path(pattern.value, file); });
    };
    if (pattern.value.starts_with('!') || std::ranges::any_of(both_sides, has_match)) continue;
    facts.warn(fmt::format("{}: `{}` matches no file, so these `paths` skip nothing. Check the pattern.",
                           pattern.where, pattern.value));
    return true;
  }
  return std::ranges::any_of(workspace.changes.files,
                             [&](const std::string& file) { return is_listed(patterns, file); });
}

/// A change to a row's workload file or to one of `config_files` always counts, and so does a pattern that
/// matches nothing, which is warned about.
void skip_untouched(Roster& roster, const Workspace& workspace, const std::vector<std::string>& config_files,
                    RunFacts& facts) {
  const std::set<std::string>& changed = workspace.changes.files;
  if (changed.empty() ||
      std::ranges::any_of(config_files, [&](const std::string& file) { return changed.contains(file); }))
    return;
  std::map<std::vector<std::string>, bool> touched_by_patterns;
  for (Job& job : roster.jobs) {
    const WorkloadEntry entry{.path = {job.path.head}, .suite = job.cell.suite};
    if (!job.is_runnable() || job.cell.paths.empty() ||
        std::ranges::any_of(changed, [&](const std::string& file) { return entry.covers(file); }))
      continue;
    std::vector<std::string> patterns;
    for (const Located& pattern : job.cell.paths) patterns.push_back(pattern.value);
    const auto [touched, is_new] = touched_by_patterns.emplace(patterns, true);
    if (is_new) touched->second = can_be_touched(job.cell.paths, workspace, facts);
    if (!touched->second) job.give_up(Status::untouched, "Skipped: this change touches none of its `paths`");
  }
}

bool is_suite_to_list(const Job& job) {
  return job.cell.suite && job.is_runnable();
}

/// This shard among those that share a suite's rows. Its index is 0 if it is not one of them.
Shard shards_for(const Job& job, const Shard& shard, int gpu_shards) {
  const int others = shard.count - gpu_shards;
  if (job.cell.needs_gpu && gpu_shards > 0) return {std::max(0, shard.index - others), gpu_shards};
  return {shard.index <= others ? shard.index : 0, others};
}

/// By its name alone, so that machines whose sweeps differ a little still agree on every other row.
/// Each `deal` is independent of any other.
bool is_dealt_to(const Shard& shard, const Job& job, const std::string& deal) {
  const auto hash = std::stoull(hash_text(deal + key_on_any_device(job)).substr(0, 15), nullptr, 16);
  return std::cmp_equal(hash % static_cast<unsigned>(shard.count), shard.index - 1);
}

void leave_to_others(Roster& roster, const std::function<bool(const Job&)>& is_theirs) {
  std::erase_if(roster.jobs, [&](const Job& job) {
    if (!is_theirs(job)) return false;
    if (job.is_runnable()) roster.comparisons_elsewhere += job.cell.settings.metrics.size();
    return true;
  });
}

/// `portable` is the same roster for a machine without a GPU, and alone decides the split.
void keep_shard(Roster& roster, const Roster& portable, const Shard& shard, int gpu_shards, RunFacts& facts) {
  std::set<std::string> needing_gpu;
  std::set<std::pair<bool, std::string>>
      order;  // Skipped rows last, so that they do not unbalance the shards.
  for (const Job& job : portable.jobs) {
    if (is_suite_to_list(job)) continue;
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
  leave_to_others(roster, [&](const Job& job) {
    return is_suite_to_list(job) ? shards_for(job, shard, gpu_shards).index == 0
                                 : index_by_key.at(key_on_any_device(job)) != shard.index;
  });
  facts.shard = shard;
  facts.matrix_id = hash_text(deal);
}

/// The baseline's own rows go.
void compare_with_baseline(Roster& roster, const std::string& baseline) {
  std::erase_if(roster.jobs, [&](const Job& job) { return job.cell.configuration.runtime == baseline; });
  if (roster.jobs.empty()) {
    throw UsageError(
        fmt::format("There is no runtime to compare with {0}. Name some, as in --runtimes {0},{1}.", baseline,
                    baseline == default_runtime ? "torch_compile" : default_runtime));
  }
  const RuntimeTraits& traits = traits_of(baseline);
  for (Job& job : roster.jobs) {
    job.baseline_runtime = baseline;
    job.cell.compares_runtimes = true;
    const bool lacks_gpu = traits.device == Device::cuda && job.cell.configuration.device != Device::cuda;
    if (!traits.opens(job.path.base) || lacks_gpu || traits.invokes() || job.is_invoked() || job.cell.suite)
      job.cell.refusal = fmt::format("It cannot be compared with `{}`. Choose another --baseline", baseline);
  }
}

}  // namespace

std::string key_on_any_device(const Job& job) {
  Configuration row = job.cell.configuration;
  row.device = Device::automatic;
  return row.key();
}

bool uses_paths(const Config& config) {
  return !config.scope.paths.empty() || std::ranges::any_of(config.workloads, [](const WorkloadEntry& entry) {
    return !entry.scope.paths.empty();
  });
}

Roster Selection::list(const Workspace& workspace, const std::function<bool()>& has_gpu, RunFacts& facts) {
  bool has_used_gpu = false;
  Roster roster = list_touched(
      workspace, policy_, [&] { return has_used_gpu = has_gpu(); }, facts);
  if (matrix_.shard) {
    // What `device: auto` means here must not change the deal.
    std::optional<BasePolicy> unheard;
    const Roster portable = has_used_gpu ? list_touched(
                                               workspace, unheard, [] { return false; }, facts)
                                         : roster;
    keep_shard(roster, portable, *matrix_.shard, matrix_.gpu_shards, facts);
  }
  if (!matrix_.baseline_runtime.empty()) compare_with_baseline(roster, matrix_.baseline_runtime);
  if (const auto& portion = matrix_.portion) {
    leave_to_others(roster, [&](const Job& job) { return !portion->keys.contains(key_on_any_device(job)); });
    roster.runners = portion->runners;
  }
  return roster;
}

Roster Selection::list_touched(const Workspace& workspace, std::optional<BasePolicy>& policy,
                               const std::function<bool()>& has_gpu, RunFacts& facts) const {
  if (matrix_.is_base_binding) policy.emplace(*matrix_.base, matrix_.head, matrix_.flags);
  Roster roster = list_rows(matrix_, workspace, policy ? &*policy : nullptr, has_gpu);
  if (!workspace.may_differ_in_packages()) skip_untouched(roster, workspace, matrix_.config_files, facts);
  return roster;
}

void Selection::resettle(Job& job) {
  const Configuration& row = job.cell.configuration;
  const WorkloadEntry* entry = find_entry(matrix_.head, row, job.cell.suite);
  Cell cell = settle(row, entry != nullptr ? *entry : WorkloadEntry{}, matrix_.head.scope,
                     matrix_.flags.scope, Precedence::flags);
  cell.suite = job.cell.suite;
  if (policy_) policy_->enforce(cell, job.path.base);
  job.cell.settings = cell.settings;
  const MeasuredRow blank = blank_row(job.cell);
  job.row.configuration = row;
  job.row.on_changed_outputs = blank.on_changed_outputs;
  job.row.on_already_broken = blank.on_already_broken;
  job.row.on_more_memory = blank.on_more_memory;
}

void Selection::narrow_suite_files(Roster& roster) const {
  if (policy_ || roster.jobs.empty()) return;
  const std::string some_key = roster.jobs.front().cell.configuration.key();
  std::erase_if(roster.jobs, [&](const Job& job) { return !may_pass_filter(job.cell, matrix_.filter); });
  if (roster.jobs.empty() && !matrix_.shard && !matrix_.portion) refuse_filter(matrix_.filter, some_key);
}

void Selection::narrow_suites(Roster& roster) const {
  // A row without a call stands for all those that its failure hides.
  const auto is_call = [](const Job& job) { return job.cell.call.places.base || job.cell.call.places.head; };
  const auto is_gated_by_base = [&](const Job& job) {
    return policy_ && find_entry(*matrix_.base, job.cell.configuration) != nullptr;
  };
  const auto first_call = std::ranges::find_if(roster.jobs, is_call);
  if (first_call == roster.jobs.end()) return;
  const std::string some_key = first_call->cell.configuration.key();
  std::erase_if(roster.jobs, [&](const Job& job) {
    const Configuration& row = job.cell.configuration;
    const bool hides_others = !is_call(job) && (!row.case_name || row.runtime != pytest_runtime);
    return job.command && !hides_others && !is_gated_by_base(job) && !mentions(row.key(), matrix_.filter);
  });
  if (roster.jobs.empty() && !matrix_.shard && !matrix_.portion) refuse_filter(matrix_.filter, some_key);
  for (Job& job : roster.jobs) {
    if (is_call(job) && !mentions(job.cell.configuration.key(), matrix_.filter))
      job.give_up(Status::removed, "Base gates this row, and the step's inputs leave it out");
  }
  leave_to_others(roster, [&](const Job& job) {
    const bool is_in_shard =
        !matrix_.shard || is_dealt_to(shards_for(job, *matrix_.shard, matrix_.gpu_shards), job, "");
    const bool is_in_portion = !matrix_.portion || is_dealt_to(matrix_.portion->of_suites, job, "portion");
    return is_call(job) && !(is_in_shard && is_in_portion);
  });
  if (std::cmp_greater(std::ranges::count_if(roster.jobs, &Job::is_runnable), largest_matrix)) {
    throw UsageError(fmt::format(
        "The benchmarks bring the rows past the limit of {}. Choose fewer with --filter, or use shards.",
        largest_matrix));
  }
}

void Selection::hold_budget(Timing& timing, std::size_t rows) {
  if (policy_) timing.budget = policy_->budget(rows);
}

void Selection::report_to(RunFacts& facts) const {
  if (policy_) policy_->report_to(facts);
}

}  // namespace kernel_gate
