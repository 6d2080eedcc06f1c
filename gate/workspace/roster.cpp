#include "gate/workspace/roster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "gate/plan/matrix_limits.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/discovery.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

Job job_for(const Cell& cell) {
  Job job{.cell = cell, .path = {cell.configuration.workload, cell.configuration.workload}};
  job.row = blank_row(cell);
  return job;
}

class Lister {
 public:
  Lister(const Matrix& matrix, const Workspace& workspace, BasePolicy* policy, std::function<bool()> has_gpu)
      : matrix_(matrix),
        workspace_(workspace),
        snapshots_(workspace.snapshots),
        changes_(workspace.changes),
        policy_(policy),
        has_gpu_(std::move(has_gpu)) {
    for (const auto& [now, before] : changes_.renames) new_names_[before] = now;
  }

  Roster list() {
    const std::vector<Cell> cells = cells_of(matrix_.head, Side::head, matrix_.flags);
    for (const Cell& cell : cells) add_from_head(cell);
    for (const Cell& cell : base_matrix(Precedence::flags)) add_if_dropped(cell);
    if (policy_ != nullptr) {
      for (const Cell& cell : base_matrix(Precedence::file)) add_if_left_out(cell);
      note_defaults_left_out();
    }
    if (keys_.empty()) {
      throw UsageError(
          "Found no workload. To gate a benchmark that you have, add its command, as in `-- python bench.py` "
          "or "
          "`-- pytest benchmarks`, or let `kernel-gate init` find it. Or write a Python file that defines "
          "make_inputs(batch_size, dtype, device) and run(*inputs).");
    }
    if (matches_ == 0) refuse_filter(matrix_.filter, *keys_.begin());
    return std::move(roster_);
  }

 private:
  [[nodiscard]] std::vector<Cell> cells_of(const Config& config, Side side, const Config& flags,
                                           Precedence precedence = Precedence::flags) const {
    std::vector<WorkloadEntry> workloads = precedence == Precedence::file && !config.workloads.empty()
                                               ? config.workloads
                                               : select_workloads(config, flags);
    if (workloads.empty()) {
      for (const std::string& path : discover_workloads(snapshots_[side].root, snapshots_[side].files))
        workloads.push_back({.path = {path, path}});
    }
    return expand_matrix(workloads, config.scope, flags.scope, has_gpu_, precedence);
  }

  [[nodiscard]] std::vector<Cell> base_matrix(Precedence precedence) const {
    if (!matrix_.flags.workloads.empty() && policy_ == nullptr) return {};
    // Without a file of its own, base's workloads can only be found, and head's must have been too.
    if (!matrix_.base && !matrix_.head.workloads.empty()) return {};
    try {
      return cells_of(matrix_.base ? *matrix_.base : matrix_.head, Side::base, matrix_.flags, precedence);
    } catch (const UsageError&) {
      return {};  // This change may be the one that mends it.
    }
  }

  /// Follows a rename, also where the configuration still has the old name.
  [[nodiscard]] Cell at_head(Cell cell) const {
    std::string& path = cell.configuration.workload;
    if (const auto renamed = new_names_.find(path); renamed != new_names_.end()) path = renamed->second;
    return cell;
  }

  /// Null if the row is already there, or filtered out.
  Job* add(Cell cell) {
    const std::string key = cell.configuration.key();
    if (!keys_.insert(key).second || !may_pass_filter(cell, matrix_.filter)) return nullptr;
    ++matches_;
    const std::string& path = cell.configuration.workload;
    const auto renamed = changes_.renames.find(path);
    const std::string& base_path = renamed == changes_.renames.end() ? path : renamed->second;
    if (policy_ != nullptr)
      policy_->enforce(cell, cell.suite || workspace_.has_workload(Side::base, base_path) ? base_path : "");
    return &roster_.jobs.emplace_back(job_for(cell));
  }

  void add_from_head(const Cell& configured) {
    const Cell cell = at_head(configured);
    const std::string& path = cell.configuration.workload;
    if (!has(Side::head, cell) && !has(Side::base, cell)) {
      throw UsageError(
          fmt::format("{}: there is no file {} at head or base. Check the path, which starts at the "
                      "repository's root. A file that git ignores must be made by `build:`.",
                      cell.workload_where, path));
    }
    for (const Side side : both_sides) require_size(cell, snapshots_[side].root / path, matrix_.head);
    head_workloads_.insert(path);
    Job* job = add(cell);
    if (job == nullptr) return;
    if (has(Side::head, cell)) {
      keep(*job);
    } else {
      mark_removed(*job);
    }
  }

  void keep(Job& job) {
    if (job.cell.suite) return;  // Its files are found later.
    const auto [line, is_new] = lines_.emplace(job.path.head, 1);
    if (is_new) line->second = line_of_run(snapshots_.head.root / job.path.head);
    job.row.line = line->second;
    choose_base_copy(job, workspace_, roster_);
  }

  [[nodiscard]] bool has(Side side, const Cell& cell) const {
    const std::string& path = cell.configuration.workload;
    return (cell.suite && !path.ends_with(".py")) || workspace_.has_workload(side, path);
  }

  /// A row of base's that head's file no longer has.
  void add_if_dropped(const Cell& cell) {
    if (!has(Side::base, cell)) return;
    Job* job = add(at_head(cell));
    if (job == nullptr) return;
    if (policy_ == nullptr || !has(Side::head, job->cell)) {
      mark_removed(*job);
      return;
    }
    job->is_dropped_at_head = true;
    keep(*job);
  }

  /// A row of base's that the flags do not select.
  void add_if_left_out(const Cell& cell) {
    Job job = job_for(at_head(cell));
    const std::string key = job.row.configuration.key();
    if (!has(Side::base, cell) || (keys_.contains(key) && may_pass_filter(job.cell, matrix_.filter))) return;
    job.give_up(
        Status::removed,
        "Base gates this row, and the step's inputs leave it out. To split the rows between jobs, use "
        "shards, or a configuration file for each job");
    keys_.insert(key);
    roster_.jobs.push_back(std::move(job));
  }

  /// Flags may choose what base leaves to discovery and to the defaults, but the report says what that skips.
  void note_defaults_left_out() {
    std::vector<std::string> keys;
    for (const Cell& cell : cells_of(*matrix_.base, Side::base, {})) {
      if (std::string key = at_head(cell).configuration.key(); !keys_.contains(key) && has(Side::base, cell))
        keys.push_back(std::move(key));
    }
    if (keys.empty()) return;
    roster_.notes.push_back(
        fmt::format("The step's inputs leave out {} that base would gate by default, such as `{}`.",
                    format_count(keys.size(), "row"), keys.front()));
  }

  void mark_removed(Job& job) {
    const std::string& path = job.path.head;
    const bool has_file = has(Side::head, job.cell);
    job.give_up(Status::removed,
                has_file ? "Base gates this row, and head does not" : "Its workload file is gone at head");
    if (!has_file || !head_workloads_.contains(path))
      roster_.workload_changes[path] = {.edit = WorkloadEdit::removed, .workload = path};
  }

  const Matrix& matrix_;
  const Workspace& workspace_;
  const Sides<Snapshot>& snapshots_;
  const Changes& changes_;
  BasePolicy* policy_;
  std::function<bool()> has_gpu_;
  std::map<std::string, std::string> new_names_;
  std::set<std::string> keys_;
  std::size_t matches_ = 0;  ///< Of `keys_`, those that pass the filter.
  std::map<std::string, int> lines_;
  std::set<std::string> head_workloads_;
  Roster roster_;
};

}  // namespace

bool may_pass_filter(const Cell& cell, const std::string& filter) {
  if (!cell.suite) return mentions(cell.configuration.key(), filter);
  const std::string& file = cell.configuration.workload;
  const std::size_t suffix = (filter + "[").find(".py[");
  return suffix == std::string::npos || !file.ends_with(".py") ||
         file.ends_with(filter.substr(0, suffix) + ".py");
}

void refuse_filter(const std::string& filter, const std::string& some_key) {
  throw UsageError(
      fmt::format("--filter: no row's key contains '{}'. A key looks like '{}'.", filter, some_key));
}

MeasuredRow blank_row(const Cell& cell) {
  return {{.configuration = cell.configuration,
           .on_changed_outputs = cell.settings.outputs,
           .on_already_broken = cell.settings.already_broken,
           .on_more_memory = cell.settings.memory}};
}

std::vector<JobGroup> Roster::groups(std::size_t first) {
  std::vector<JobGroup> groups;
  std::map<
      std::tuple<std::string, std::string, std::string, Device, int, std::optional<std::size_t>, std::size_t>,
      std::size_t>
      index_by_process;
  for (Job& job : std::span(jobs).subspan(first)) {
    if (!job.is_runnable() || !job.row.is_timed) continue;
    const Configuration& row = job.cell.configuration;
    const auto [entry, is_new] = index_by_process.emplace(
        std::tuple(job.path.base, job.path.head, row.runtime, row.device, row.threads, job.command, job.pass),
        groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&job);
  }
  for (JobGroup& group : groups) {
    std::ranges::stable_sort(
        group, {}, [](const Job* job) { return job->cell.call.places.head.value_or(CallPlace{}).position; });
  }
  return groups;
}

Roster list_rows(const Matrix& matrix, const Workspace& workspace, BasePolicy* policy,
                 const std::function<bool()>& has_gpu) {
  return Lister(matrix, workspace, policy, has_gpu).list();
}

void choose_base_copy(Job& job, const Workspace& workspace, Roster& roster) {
  const std::string& path = job.path.head;
  const auto renamed = workspace.changes.renames.find(path);
  WorkloadChange change{.workload = path};
  if (renamed != workspace.changes.renames.end()) {
    change.edit = WorkloadEdit::renamed;
    change.renamed_from = renamed->second;
  } else if (!workspace.has_workload(Side::base, path)) {
    change.edit = WorkloadEdit::added;
  } else if (!workspace.changes.files.contains(path)) {
    return;
  }
  // Head's copy of a model, or of what a build made, would be compared with itself.
  const bool can_be_lent = workspace.snapshots.head.has(path) && !is_self_contained(path);
  change.head_copy_on_both_sides =
      can_be_lent && (change.edit == WorkloadEdit::added || job.cell.harness == Harness::head);
  // A file that is listed twice has one copy at base, so its first entry decides.
  change = roster.workload_changes.emplace(path, change).first->second;

  if (!can_be_lent && change.edit == WorkloadEdit::added)
    return job.give_up(Status::added, "Base has no such file");
  if (!change.head_copy_on_both_sides) {
    job.path.base = change.renamed_from.value_or(path);
  } else {
    job.base_copy = change.edit == WorkloadEdit::added ? BaseCopy::heads_for_lack : BaseCopy::heads_by_choice;
  }
  if (change.edit != WorkloadEdit::added) return;
  const auto base_has_files_in = [&](const fs::path& folder) {
    return std::ranges::any_of(workspace.snapshots.base.files,
                               [&](const std::string& file) { return is_within(file, folder); });
  };
  for (fs::path folder = fs::path(path).parent_path(); !folder.empty() && !base_has_files_in(folder);
       folder = folder.parent_path())
    job.lent_folder = folder;
}

void lend_workloads(const Roster& roster, const Workspace& workspace) {
  const Sides<Snapshot>& snapshots = workspace.snapshots;
  std::set<std::string> lent;
  std::set<std::string> lent_folders;
  for (const Job& job : roster.jobs) {
    if (job.base_copy != BaseCopy::own) lent.insert(job.path.head);
    if (!job.lent_folder.empty()) lent_folders.insert(job.lent_folder);
  }
  for (const std::string& file : snapshots.head.files) {
    if (std::ranges::any_of(lent_folders, [&](const std::string& folder) { return is_within(file, folder); }))
      lent.insert(file);
  }
  for (const std::string& file : lent) copy_entry(snapshots.head.root / file, snapshots.base.root / file);
}

}  // namespace kernel_gate
