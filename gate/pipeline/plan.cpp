#include "gate/pipeline/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/discovery.hpp"

namespace kernel_gate {
namespace {

void require_runtimes(const std::vector<Cell>& cells) {
  const std::vector<std::string> available = available_runtimes();
  for (const Cell& cell : cells) {
    if (std::ranges::find(available, cell.configuration.runtime) != available.end()) continue;
    throw UsageError(fmt::format("{}: this version of kernel-gate cannot run '{}'. Use {}.",
                                 cell.runtime_where, cell.configuration.runtime, fmt::join(available, ", ")));
  }
}

std::vector<Cell> matrix_of(const Config& config, const Snapshot& snapshot, const PlanRequest& request,
                            Precedence precedence = Precedence::flags) {
  std::vector<WorkloadEntry> workloads = precedence == Precedence::file && !config.workloads.empty()
                                             ? config.workloads
                                             : select_workloads(config, *request.flags);
  if (workloads.empty()) {
    for (const std::string& path : discover_workloads(snapshot.root, snapshot.files))
      workloads.push_back({.path = {path, path}});
  }
  return expand_matrix(workloads, config.scope, request.flags->scope, request.has_gpu, precedence);
}

Job job_for(const Cell& cell) {
  Job job{.cell = cell, .path = {cell.configuration.workload, cell.configuration.workload}};
  job.row.configuration = cell.configuration;
  job.row.on_changed_outputs = cell.settings.outputs;
  job.row.on_already_broken = cell.settings.already_broken;
  return job;
}

class Planner {
 public:
  Planner(const Workspace& workspace, const PlanRequest& request)
      : snapshots_(workspace.snapshots), changes_(workspace.changes), request_(request) {
    for (const auto& [now, before] : changes_.renames) new_names_[before] = now;
  }

  Plan make() {
    const std::vector<Cell> cells = matrix_of(*request_.head_config, snapshots_.head, request_);
    require_runtimes(cells);
    for (const Cell& cell : cells) add_from_head(cell);
    for (const Cell& cell : base_matrix(Precedence::flags)) add_if_dropped(cell);
    if (request_.policy != nullptr) {
      for (const Cell& cell : base_matrix(Precedence::file)) add_if_left_out(cell);
      note_defaults_left_out();
    }
    if (keys_.empty()) {
      throw UsageError(
          "Found no workload: a Python file that defines make_inputs(batch_size, dtype, device) and "
          "run(*inputs). "
          "`kernel-gate init` shows one; name yours with --workload FILE.");
    }
    if (matches_ == 0) {
      throw UsageError(fmt::format("--filter: no row's key contains '{}'. A key looks like '{}'.",
                                   request_.filter, *keys_.begin()));
    }
    for (const auto& [path, change] : changed_workloads_) plan_.workload_changes.push_back(change);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::vector<Cell> base_matrix(Precedence precedence) const {
    if (!request_.flags->workloads.empty() && request_.policy == nullptr) return {};
    // Without a file of its own, base's workloads can only be found, and head's must have been too.
    if (request_.base_config == nullptr && !request_.head_config->workloads.empty()) return {};
    try {
      return matrix_of(request_.base_config != nullptr ? *request_.base_config : *request_.head_config,
                       snapshots_.base, request_, precedence);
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
    if (!keys_.insert(key).second || !passes_filter(key)) return nullptr;
    ++matches_;
    const std::string& path = cell.configuration.workload;
    const auto renamed = changes_.renames.find(path);
    const std::string& base_path = renamed == changes_.renames.end() ? path : renamed->second;
    if (request_.policy != nullptr)
      request_.policy->enforce(cell, snapshots_.base.has(base_path) ? base_path : "");
    return &plan_.jobs.emplace_back(job_for(cell));
  }

  [[nodiscard]] bool passes_filter(const std::string& key) const {
    return key.find(request_.filter) != std::string::npos;
  }

  void add_from_head(const Cell& configured) {
    const Cell cell = at_head(configured);
    const std::string& path = cell.configuration.workload;
    if (!snapshots_.head.has(path) && !snapshots_.base.has(path)) {
      throw UsageError(fmt::format(
          "{}: there is no file {} at head or base. Check the path, which starts at the repository's root.",
          cell.workload_where, path));
    }
    if (!path.ends_with(".py")) {
      throw UsageError(fmt::format("{}: {} is not a Python file. Name one that defines make_inputs and run.",
                                   cell.workload_where, path));
    }
    head_workloads_.insert(path);
    Job* job = add(cell);
    if (job == nullptr) return;
    if (snapshots_.head.has(path)) {
      choose_base_copy(*job);
    } else {
      mark_removed(*job);
    }
  }

  void choose_base_copy(Job& job) {
    const std::string& path = job.path.head;
    const auto [line, is_new] = lines_.emplace(path, 1);
    if (is_new) line->second = line_of_run(snapshots_.head.root / path);
    job.row.line = line->second;

    const auto renamed = changes_.renames.find(path);
    WorkloadChange change{.workload = path};
    if (renamed != changes_.renames.end()) {
      change.edit = WorkloadEdit::renamed;
      change.renamed_from = renamed->second;
    } else if (!snapshots_.base.has(path)) {
      change.edit = WorkloadEdit::added;
    } else if (!changes_.files.contains(path)) {
      return;
    }
    change.head_copy_on_both_sides = change.edit == WorkloadEdit::added || job.cell.harness == Harness::head;
    // A file that is listed twice has one copy at base, so its first entry decides.
    change = changed_workloads_.emplace(path, change).first->second;

    if (!change.head_copy_on_both_sides) {
      job.path.base = change.renamed_from.value_or(path);
    } else {
      job.base_copy =
          change.edit == WorkloadEdit::added ? BaseCopy::heads_for_lack : BaseCopy::heads_by_choice;
    }
    if (change.edit != WorkloadEdit::added) return;
    for (fs::path folder = fs::path(path).parent_path(); !folder.empty() && !base_has_files_in(folder);
         folder = folder.parent_path())
      job.lent_folder = folder;
  }

  [[nodiscard]] bool base_has_files_in(const fs::path& folder) const {
    return std::ranges::any_of(snapshots_.base.files,
                               [&](const std::string& file) { return is_within(file, folder); });
  }

  /// A row of base's that head's file no longer has.
  void add_if_dropped(const Cell& cell) {
    if (!snapshots_.base.has(cell.configuration.workload)) return;
    Job* job = add(at_head(cell));
    if (job == nullptr) return;
    if (request_.policy == nullptr || !snapshots_.head.has(job->path.head)) {
      mark_removed(*job);
      return;
    }
    require_runtimes({cell});
    job->is_dropped_at_head = true;
    choose_base_copy(*job);
  }

  /// A row of base's that the flags do not select.
  void add_if_left_out(const Cell& cell) {
    Job job = job_for(at_head(cell));
    const std::string key = job.row.configuration.key();
    if (!snapshots_.base.has(cell.configuration.workload) || (keys_.contains(key) && passes_filter(key)))
      return;
    job.give_up(
        Status::removed,
        "Base gates this row, and the step's inputs leave it out. To split the rows between jobs, use "
        "shards, or a configuration file for each job");
    keys_.insert(key);
    plan_.jobs.push_back(std::move(job));
  }

  /// Flags may choose what base leaves to discovery and to the defaults, but the report says what that skips.
  void note_defaults_left_out() {
    const Config no_flags;
    PlanRequest plain = request_;
    plain.flags = &no_flags;
    std::vector<std::string> keys;
    for (const Cell& cell : matrix_of(*request_.base_config, snapshots_.base, plain)) {
      if (std::string key = at_head(cell).configuration.key();
          !keys_.contains(key) && snapshots_.base.has(cell.configuration.workload))
        keys.push_back(std::move(key));
    }
    if (keys.empty()) return;
    plan_.notes.push_back(
        fmt::format("The step's inputs leave out {} that base would gate by default, such as `{}`.",
                    format_count(keys.size(), "row"), keys.front()));
  }

  void mark_removed(Job& job) {
    const std::string& path = job.path.head;
    const bool has_file = snapshots_.head.has(path);
    job.give_up(Status::removed,
                has_file ? "Base gates this row, and head does not" : "Its workload file is gone at head");
    if (!has_file || !head_workloads_.contains(path))
      changed_workloads_[path] = {.edit = WorkloadEdit::removed, .workload = path};
  }

  const Sides<Snapshot>& snapshots_;
  const Changes& changes_;
  const PlanRequest& request_;
  std::map<std::string, std::string> new_names_;
  std::set<std::string> keys_;
  std::size_t matches_ = 0;  ///< Of `keys_`, those that pass the filter.
  std::map<std::string, int> lines_;
  std::set<std::string> head_workloads_;
  std::map<std::string, WorkloadChange> changed_workloads_;
  Plan plan_;
};

}  // namespace

std::vector<JobGroup> Plan::groups() {
  std::vector<JobGroup> groups;
  std::map<std::tuple<std::string, std::string, Device, int>, std::size_t> index_by_process;
  for (Job& job : jobs) {
    if (!job.is_runnable()) continue;
    const Configuration& row = job.cell.configuration;
    const auto [entry, is_new] = index_by_process.emplace(
        std::tuple(row.workload, row.runtime, row.device, row.threads), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&job);
  }
  return groups;
}

void validate_matrix(const Config& config, const Config& flags) {
  require_runtimes(
      expand_matrix(select_workloads(config, flags), config.scope, flags.scope, [] { return false; }));
}

Plan make_plan(const Workspace& workspace, const PlanRequest& request) {
  return Planner(workspace, request).make();
}

void lend_workloads(const Plan& plan, const Workspace& workspace) {
  const Sides<Snapshot>& snapshots = workspace.snapshots;
  std::set<std::string> lent;
  std::set<std::string> lent_folders;
  for (const Job& job : plan.jobs) {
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
