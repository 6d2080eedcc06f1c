#include "gate/audit/auditor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/audit/checked_timers.hpp"
#include "gate/audit/compiled_reference.hpp"
#include "gate/audit/trials.hpp"
#include "gate/check/first_calls.hpp"
#include "gate/result/units.hpp"
#include "gate/system/on_both_sides.hpp"

namespace kernel_gate {
namespace {

constexpr double least_rtol_for_tf32 = 1e-4;

std::string describe_sandbox(const SandboxLimits& limits, const Sandbox* sandbox) {
  return fmt::format(
      "No network, secrets or home folder; at most {} of memory, {} of files and {} processes{}",
      format_bytes(static_cast<double>(limits.memory_bytes)),
      format_bytes(static_cast<double>(limits.disk_bytes)), limits.processes,
      sandbox != nullptr && !sandbox->has_namespaces()
          ? ". User namespaces are not allowed here, so it has Landlock and seccomp alone"
          : "");
}

/// A speed-up must not come from a switch that the reference could have too.
void equalise_tf32(Job& job, const Workers& workers, audit::RowAudit& row_audit) {
  row_audit.tf32 = switch_tf32(*workers.head, {});
  for (const std::string& name : switch_tf32(*workers.base, {})) row_audit.tf32.erase(name);
  if (row_audit.tf32.empty()) return;
  job.row.notes.push_back(
      fmt::format("The candidate turns TF32 on for {}, so the reference was timed with it too.",
                  fmt::join(row_audit.tf32, " and ")));
}

}  // namespace

Auditor::Auditor(const Task& task, Roster& roster, const Workspace& workspace, Servers& servers)
    : roster_(roster), workspace_(workspace), servers_(servers), has_rivals_(task.rivals.has_value()) {
  if (task.audit->scans) scanner_.emplace(workspace, workspace.interpreters.head.executable);
  for (Job& job : roster.jobs) {
    if (task.rivals) job.path = task.rivals->paths;
    if (job.is_runnable()) open(job, task);
  }
}

void Auditor::open(Job& job, const Task& task) {
  if (job.base_copy != BaseCopy::own)
    return job.give_up(Status::added, "Base has no such file, so an audit has no reference for it");
  if (job.is_invoked())
    return job.give_up(Status::unsupported,
                       "An executable has no outputs to check. Gate it without an audit");
  if (job.cell.suite)
    return job.give_up(
        Status::unsupported,
        "An audit draws inputs of its own, which a suite cannot be given. Audit a workload file");
  if (const auto& failure = workspace_.build_failures.base)
    return record_failure(job, {Side::base, *failure});

  const Configuration& row = job.cell.configuration;
  audit::RowAudit& row_audit =
      audits_.try_emplace(&job, task.facts.audit->seed, row.key(), row.device, *task.audit).first->second;
  job.cell.form.evaluates = task.audit->evaluates;
  row_audit.public_seed = task.facts.seed;
  if (task.sandbox) {
    row_audit.note(Check::sandbox, CheckResult::pass,
                   describe_sandbox(task.sandbox->limits(), workspace_.launchers.head.server.sandbox.get()));
  } else {
    row_audit.note(Check::sandbox, CheckResult::warn,
                   "There was none, so the candidate had your rights, and could reach the reference");
  }
  if (const auto& failure = workspace_.build_failures.head) record_failure(job, {Side::head, *failure});
}

void Auditor::hold_trials(RunFacts& facts, Progress& progress) {
  for (Job& job : roster_.jobs) {
    if (!job.is_runnable()) continue;
    progress.update(job.cell.configuration.key());
    try {
      distrusting_replies(servers_, [&] { try_row(job, facts, progress); });
    } catch (const WorkerFailed& failed) {
      record_failure(job, failed);
    }
  }
}

void Auditor::try_row(Job& job, RunFacts& facts, Progress& progress) {
  audit::RowAudit& row_audit = audits_.at(&job);
  if (scanner_) scanner_->scan(job, {}, row_audit);
  Workers workers = servers_.fork_pair(job.file_runs(), 0);
  std::string step = job.cell.configuration.key();
  const auto announce = [&](const std::string& what) {
    progress.update(step = fmt::format("{}, with {}", job.cell.configuration.key(), what));
  };
  workers.head->on_compiling = [&](double seconds) {
    progress.update(fmt::format("compiling for {:.0f} s: {}", seconds, step));
  };
  Sides<std::optional<WorkerFailed>> failures;
  on_both_sides([&](Side side) {
    try {
      workers[side]->load(job.path[side], job.cell, facts.seed);
    } catch (const WorkerFailed& failed) {
      failures[side] = failed;
    }
  });
  for (const Side side : both_sides) {  // A broken reference comes first: the candidate may import it.
    if (failures[side]) throw WorkerFailed(*failures[side]);
  }
  audit::Oracle oracle = oracle_for(job, *workers.base, row_audit.public_seed, servers_);
  const auto start_reference = [&] {
    auto worker = servers_.fork_worker(Side::base, job.runtime(Side::base));
    worker->load(job.path.base, job.cell, facts.seed);
    return worker;
  };
  audit::hold_trials({workers, oracle, start_reference, job.cell, row_audit, announce});
  workers.head->on_compiling = nullptr;
  if (has_rivals_ && job.is_on_gpu() && job.cell.settings.rtol.value_or(0) >= least_rtol_for_tf32)
    equalise_tf32(job, workers, row_audit);

  const Sides<Origins> origins{workers.base->origins(), workers.head->origins()};
  for (const Side side : both_sides)
    require_own_code(origins[side], workspace_.origin_rules[side], workspace_.snapshots, workspace_.changes);
  if (scanner_) scanner_->scan(job, origins, row_audit);
  job.row.outputs = Outputs::match;
  choose_device_timer(job, {workers.base.get()}, facts);
  if (row_audit.request.only_screens && roster_.jobs.size() == 1) screened_ = std::move(workers);
}

void Auditor::compare_with_compiled(Job& job, Progress& progress) {
  const audit::RowAudit& row_audit = audits_.at(&job);
  if (!has_rivals_ || row_audit.request.only_screens || job.runtime(Side::base) != default_runtime ||
      !job.path.base.ends_with(".py") || job.row.metrics.empty() || job.row.metrics.front().samples.empty())
    return;
  const auto is_gain = [](const Sample& sample) { return sample.mean.head < 0.98 * sample.mean.base; };
  const std::vector<Sample>& samples = job.row.metrics.front().samples;
  if (!row_audit.request.times_compiled.value_or(
          job.is_on_gpu() && 2 * std::ranges::count_if(samples, is_gain) > std::ssize(samples)))
    return;
  progress.stage("Compiling the reference, to compare with torch.compile");
  try {
    job.row.compiled_speedup = audit::time_compiled_reference(job, row_audit, servers_);
  } catch (const WorkerFailed& failed) {
    job.row.notes.push_back(
        fmt::format("The reference could not be timed under torch.compile: {}.", failed.failure.cause));
  }
}

void Auditor::conclude(Progress& progress) {
  screened_ = {};
  for (Job& job : roster_.jobs) {
    if (!audits_.contains(&job)) continue;
    try {
      if (job.is_runnable()) audit::conclude_timing(audits_.at(&job), job.row.metrics);
    } catch (const WorkerFailed& failed) {
      record_failure(job, failed);
    }
    if (job.is_runnable() && audits_.at(&job).allows_tf32) {
      job.row.notes.emplace_back(
          "cuDNN uses TF32 for the candidate, as the reference's settings allow, so it was held to float32 "
          "only with that turned off. To forbid "
          "that, set `torch.backends.cudnn.allow_tf32 = False` in the reference.");
    }
    if (job.is_runnable()) compare_with_compiled(job, progress);
    if (job.is_runnable() || job.row.status == Status::broken_at_head)
      job.row.audit = audits_.at(&job).checks();
  }
}

void Auditor::record_failure(Job& job, const WorkerFailed& failed) {
  const Failure& failure = failed.failure;
  job.row.outputs = Outputs::unchecked;
  if (failed.side == Side::base)
    return job.give_up(failure.is_unsupported ? Status::unsupported : Status::broken_at_base, failure.cause,
                       failure.log);
  const Check check = failure.check.value_or(Check::runs);
  audits_.at(&job).note(check, CheckResult::fail, failure.cause);
  job.give_up(Status::broken_at_head, failure.cause, failure.log);
  // A pull request may mean to change these, and a label can accept that.
  constexpr std::array changes{Check::inputs,      Check::outputs, Check::accuracy, Check::hard_values,
                               Check::batch_sizes, Check::sizes,   Check::strides};
  if (std::ranges::count(changes, check) == 0) return;
  job.row.outputs = Outputs::differ;
  job.row.on_changed_outputs = Reaction::fail;
}

}  // namespace kernel_gate
