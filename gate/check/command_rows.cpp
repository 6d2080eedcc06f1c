#include "gate/check/command_rows.hpp"

#include <fmt/format.h>

#include "gate/check/failures.hpp"
#include "gate/check/shared_inputs.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate {
namespace {

Job row_for(const Job& whole, const std::string& benchmark, const Sides<Invocation>& first) {
  Job job = whole;
  job.benchmark = benchmark;
  std::optional<std::string>& name = job.cell.configuration.case_name;
  name = name ? *name + "/" + benchmark : benchmark;
  job.row.configuration = job.cell.configuration;

  Failures failures;
  for (const Side side : both_sides) {
    if (const auto* found = first[side].find(benchmark); found != nullptr && !found->error.empty())
      failures[side] = {found->error};
  }
  if (first.head.find(benchmark) == nullptr) {
    job.give_up(Status::removed, "Base reports this benchmark, and head does not");
  } else if (failures.base || failures.head) {
    record_failures(job, failures);
  } else if (first.base.find(benchmark) == nullptr) {
    job.give_up(Status::added, "Base does not report this benchmark");
  }
  return job;
}

std::vector<Job> rows_of(Job job, const Workspace& workspace, Servers& servers, std::uint32_t seed) {
  job.needs_whole_machine = true;  // Nothing is known of what it uses.
  Sides<Invocation> first;
  Sides<Origins> origins;
  const OpenWatch watch = watch_ignored_files(workspace);
  Failures failures;
  for (const Side side : both_sides) {
    try {
      const auto worker = servers.fork_worker(side, job.runtime(side));
      worker->load(job.path[side], job.cell, seed);
      first[side] = worker->invoke(job.cell, &origins[side]);
    } catch (const WorkerFailed& failed) {
      failures[side] = failed.failure;
    }
  }
  watch.add_opened(origins.head.opened);
  check_origins(job, origins, workspace);
  if (!failures.base && !failures.head && first.head.benchmarks.empty() && !first.base.benchmarks.empty())
    failures.head = {"It writes no benchmark JSON, as base does"};
  if (failures.base || failures.head) record_failures(job, failures);
  if (!job.is_runnable() || first.head.benchmarks.empty()) return {job};

  std::vector<Job> jobs;
  for (const ReportedBenchmark& benchmark : first.head.benchmarks)
    jobs.push_back(row_for(job, benchmark.name, first));
  for (const ReportedBenchmark& benchmark : first.base.benchmarks) {
    if (first.head.find(benchmark.name) == nullptr) jobs.push_back(row_for(job, benchmark.name, first));
  }
  return jobs;
}

}  // namespace

void list_command_rows(Roster& roster, const std::function<void(Job&)>& resettle, const Workspace& workspace,
                       Servers& servers, std::uint32_t seed, Progress& progress) {
  std::vector<Job> jobs;
  for (Job& job : roster.jobs) {
    if (!job.is_runnable() || !job.is_invoked()) {
      jobs.push_back(job);
      continue;
    }
    progress.update(job.cell.configuration.key());
    for (Job& row : rows_of(job, workspace, servers, seed)) {
      if (!row.benchmark.empty()) resettle(row);
      // There is one figure. On a GPU, a reported one stands for device time, and wall time for the host's.
      auto& metrics = row.cell.settings.metrics;
      metrics = {row.benchmark.empty() ? metrics.back() : metrics.front()};
      jobs.push_back(std::move(row));
    }
    if (jobs.size() > largest_matrix) {
      throw UsageError(fmt::format(
          "{}: its benchmarks bring the matrix past the limit of {} rows. Choose fewer with `args`.",
          job.cell.workload_where, largest_matrix));
    }
  }
  roster.jobs = std::move(jobs);
}

}  // namespace kernel_gate
