#include <fmt/format.h>

#include <algorithm>

#include "gate/audit/auditor.hpp"
#include "gate/check/command_rows.hpp"
#include "gate/check/edited_workloads.hpp"
#include "gate/check/evasion.hpp"
#include "gate/check/failures.hpp"
#include "gate/check/first_calls.hpp"
#include "gate/check/later_calls.hpp"
#include "gate/check/shared_inputs.hpp"
#include "gate/check/suite_files.hpp"
#include "gate/check/suite_rows.hpp"
#include "gate/execute/executor.hpp"
#include "gate/measure/forked_pairs.hpp"
#include "gate/measure/sampling.hpp"
#include "gate/measure/side_costs.hpp"
#include "gate/profile/explain.hpp"
#include "gate/profile/row_profiles.hpp"
#include "gate/result/units.hpp"
#include "gate/system/machine.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/workspace/selection.hpp"

namespace kernel_gate {
namespace {

/// Asks at most once, and only if some row may need the GPU.
class LazyGpu {
 public:
  LazyGpu(Servers& servers, std::string runtime) : servers_(servers), runtime_(std::move(runtime)) {}

  const GpuProbe& get() {
    if (!probe_) probe_ = servers_.probe_gpu(runtime_);
    return *probe_;
  }

 private:
  Servers& servers_;
  std::string runtime_;
  std::optional<GpuProbe> probe_;
};

void rule_out_if_unrunnable(Job& job, const Workspace& workspace, LazyGpu& gpu, const Machine& machine) {
  const Configuration& row = job.cell.configuration;
  if (!job.cell.refusal.empty()) {
    job.give_up(Status::unsupported, job.cell.refusal);
  } else if (row.device == Device::cuda && !gpu.get().name) {
    record_absent_gpu(job, gpu.get().problem);
  } else if (row.threads > machine.cores) {
    job.give_up(Status::unsupported,
                fmt::format("It needs {} cores, and this machine has {}", row.threads, machine.cores));
  } else if (workspace.build_failures.base || workspace.build_failures.head) {
    record_failures(job, workspace.build_failures);
  }
}

MeasuredRow finished_row(Job& job, RunFacts& run) {
  if (job.is_dropped_at_head && job.row.status == Status::broken_at_head) {
    job.give_up(Status::removed,
                "Base gates this row, and head neither does nor can run it. " + job.row.cause);
  } else if (job.is_dropped_at_head) {
    run.warn(fmt::format("This change drops rows of `{}`, but base's are gated until it is merged.",
                         job.cell.configuration.workload));
  }
  return std::move(job.row);
}

Sides<Interpreter> inspect_interpreters(const Task& task) {
  Sides<Interpreter> interpreters;
  on_both_sides(
      [&](Side side) { interpreters[side] = inspect_interpreter(task.trees[side].python, task.repository); });
  return interpreters;
}

class Execution {
 public:
  Execution(const Task& task, TreeSource& source, Progress& progress)
      : task_(task),
        progress_(progress),
        run_{task.facts},
        workspace_(task, source, inspect_interpreters(task), progress),
        selection_(task.matrix) {}

  Measurements run() {
    try {
      find_out();
      collect_rows();
      if (servers_ && task_.timing) {
        enter(RunStage::profiling);
        explain_slowdowns(run_, static_cast<std::size_t>(task_.timing->explained_rows), roster_, workspace_,
                          *servers_, progress_);
      }
    } catch (const Interrupted& interrupted) {
      if (roster_.jobs.empty()) throw;
      run_.is_incomplete = true;
      if (run_.rows.empty()) collect_rows();
      note_time();
      throw Stopped<Measurements>{interrupted, std::move(run_)};
    }
    note_time();
    return std::move(run_);
  }

 private:
  void find_out() {
    describe_sides();
    // A change that touches no workload should not wait for builds and imports.
    if (uses_paths(task_.matrix.head)) roster_ = selection_.list(workspace_, has_nvidia_device, run_);
    if (!roster_.jobs.empty() && roster_.groups().empty()) return;

    if (workspace_.has_build() || workspace_.may_differ_in_packages()) enter(RunStage::building);
    workspace_.prepare(progress_);
    for (const std::string& warning : workspace_.warnings) run_.warn(warning);
    run_.notes.insert(run_.notes.end(), workspace_.notes.begin(), workspace_.notes.end());
    run_.packages = workspace_.packages;
    enter(RunStage::starting);
    Servers& servers = servers_.emplace(workspace_.launchers, workspace_.compile_limit_seconds, run_.seed);
    LazyGpu gpu(servers, runtimes_in_use(task_.matrix.head, task_.matrix.flags).front());
    roster_ = selection_.list(
        workspace_, [&] { return has_usable(gpu); }, run_);
    if (task_.audit) {
      audit(gpu);
    } else {
      measure(gpu);
    }
  }

  void enter(RunStage stage) {
    note_time();
    stage_ = stage;
  }

  void note_time() {
    const double seconds = running_.seconds() - run_.duration_seconds;
    run_.duration_seconds += seconds;
    const auto earlier = std::ranges::find(run_.stages, stage_, &StageTime::stage);
    (earlier == run_.stages.end() ? run_.stages.emplace_back(StageTime{stage_}) : *earlier).seconds +=
        seconds;
  }

  void describe_sides() {
    run_.machine = describe_machine();
    for (const Side side : both_sides)
      run_.revisions[side].python_version = workspace_.interpreters[side].version;
    if (workspace_.changes.files.empty() && workspace_.sides_differ_in_files_alone()) {
      run_.warn(
          "Base and head have the same files, so this run compares the code with itself. To gate the last "
          "commit, pass `--base HEAD~1`.");
    }
  }

  bool has_usable(LazyGpu& gpu) {
    if (!gpu.get().name && has_nvidia_device())
      run_.warn(fmt::format("This machine's GPU is unusable ({}), so `device: auto` means the CPU.",
                            gpu.get().problem));
    return gpu.get().name.has_value();
  }

  void rule_out_if_unmet(Job& job, LazyGpu& gpu) const {
    const Labels offered = task_.matrix.portion.value_or(Portion{})
                               .labels.completed_by(gpu.get().labels)
                               .completed_by({.tags = run_.machine.labels});
    if (const auto need = find_unmet(job.cell.needs, offered, Unsaid::is_absent))
      job.give_up(Status::unmet, fmt::format("It requires {}, which this machine lacks", *need));
  }

  void rule_out_unrunnable(LazyGpu& gpu) {
    for (Job& job : roster_.jobs) {
      if (job.is_runnable() && job.cell.needs != Labels{}) rule_out_if_unmet(job, gpu);
      if (job.is_runnable()) rule_out_if_unrunnable(job, workspace_, gpu, run_.machine);
    }
    const auto uses_gpu = [](const Job& job) { return job.is_runnable() && job.is_on_gpu(); };
    run_.machine.gpu = std::ranges::any_of(roster_.jobs, uses_gpu) ? gpu.get().name : std::nullopt;
  }

  void list_suites(LazyGpu& gpu) {
    find_suite_files(roster_, workspace_, *servers_, run_.seed);
    selection_.narrow_suite_files(roster_);
    lend_workloads(roster_, workspace_);
    if (const auto groups = roster_.groups(); !groups.empty())
      change_ = map_change(task_, workspace_, *servers_, groups.front().front()->runtime(Side::head));
    list_suite_rows(
        roster_, [this](Job& job) { selection_.resettle(job); }, workspace_, change_, *servers_, progress_);
    selection_.narrow_suites(roster_);
    rule_out_unrunnable(gpu);
  }

  /// All at first, so that a missing package ends the run before anything is compiled.
  void start_servers(LazyGpu& gpu) {
    rule_out_unrunnable(gpu);
    for (const Job& job : roster_.jobs) {
      for (const Side side : both_sides) {
        if (job.is_runnable()) servers_->expect(job.runtime(side), job.cell.configuration.device);
      }
    }
    std::set<std::string> started;
    for (const Job& job : roster_.jobs) {
      if (!job.is_runnable() || !started.insert(job.runtime(Side::head)).second) continue;
      on_both_sides([&](Side side) {
        const std::string version = servers_->prepare(side, job.runtime(side));
        if (!version.empty()) run_.revisions[side].torch_version = version;
      });
    }
    enter(RunStage::checking);
  }

  void announce_checks() {
    progress_.stage(fmt::format("Checking {}", format_count(roster_.jobs.size(), "configuration")));
  }

  void audit(LazyGpu& gpu) {
    Auditor auditor(task_, roster_, workspace_, *servers_);
    start_servers(gpu);
    announce_checks();
    auditor.hold_trials(run_, progress_);
    sample(auditor);
    auditor.conclude(progress_);
  }

  void measure(LazyGpu& gpu) {
    Servers& servers = *servers_;
    start_servers(gpu);
    list_suites(gpu);
    announce_checks();
    list_command_rows(
        roster_, [this](Job& job) { selection_.resettle(job); }, workspace_, servers, run_.seed, progress_);
    const auto call = [&](const std::vector<JobGroup>& groups) {
      make_first_calls(groups, workspace_, change_, servers, run_, progress_);
    };
    call(roster_.groups());
    add_stand_ins(roster_, workspace_, call);
    if (task_.profiling) {
      enter(RunStage::profiling);
      profile_rows(roster_, *task_.profiling, workspace_, servers, progress_);
    }
    if (!task_.timing) return;

    ForkedPairs pairs(servers, {task_.timing->injected_slowdown});
    sample(pairs);
    enter(RunStage::checking);
    for (Job& job : roster_.jobs) {
      if (const auto& late = job.late_mismatch; late && job.is_runnable())
        check_later_outputs(job, {Scene::Call::late, late->calls_before, job.preparation}, late->seed,
                            servers);
    }
    settle_stand_ins(roster_);
    enter(RunStage::other_costs);
    if (task_.timing->measures_side_costs) measure_side_costs(roster_, run_.seed, servers, progress_);
  }

  void sample(PairSource& source) {
    enter(RunStage::timing);
    progress_.stage("Measuring");
    Timing timing = task_.timing.value();
    selection_.hold_budget(timing, roster_.jobs.size());
    sample_until_decided(roster_, timing, source, run_, progress_);
  }

  void collect_rows() {
    settle_stand_ins(roster_);
    run_.notes.insert(run_.notes.begin(), roster_.notes.begin(), roster_.notes.end());
    selection_.report_to(run_);
    find_shared_inputs(roster_, workspace_);
    find_evaded_rows(roster_, workspace_, task_);
    for (const auto& [path, change] : roster_.workload_changes) run_.workload_changes.push_back(change);
    for (Job& job : roster_.jobs) run_.rows.push_back(finished_row(job, run_));
  }

  const Task& task_;
  Progress& progress_;
  Stopwatch running_;
  RunStage stage_ = RunStage::copying;
  Measurements run_;
  Workspace workspace_;
  Selection selection_;
  Roster roster_;
  std::optional<Servers> servers_;
  std::optional<ChangeMap> change_;
};

}  // namespace

Measurements execute_here(const Task& task, TreeSource& source, Progress& progress) {
  return Execution(task, source, progress).run();
}

}  // namespace kernel_gate
