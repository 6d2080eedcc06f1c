#include "gate/check/suite_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/check/failures.hpp"
#include "gate/check/suite_listing.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

using Files = std::vector<std::string>;

Files files_of_module(Side side, const Suite& suite, const Workspace& workspace) {
  const Snapshot& snapshot = workspace.snapshots[side];
  std::vector<fs::path> folders = workspace.launchers[side].imports.roots;
  folders.insert(folders.begin(), snapshot.root / suite.directory);
  for (const fs::path& folder : folders) {
    for (const char* ending : {".py", "/__main__.py"}) {
      const fs::path file = folder / (replace_all(suite.module, ".", "/") + ending);
      if (std::string name = file.lexically_normal().lexically_relative(snapshot.root); snapshot.has(name))
        return {std::move(name)};
    }
  }
  return {};
}

Files files_of(Side side, const Job& command, const Workspace& workspace, Servers& servers) {
  const Suite& suite = command.cell.suite.value();
  if (command.path.head.ends_with(".py"))
    return workspace.has_workload(side, command.path.head) ? Files{command.path.head} : Files{};
  if (!suite.is_pytest) return files_of_module(side, suite, workspace);
  Files files = start_suite(side, command, servers)->suite().list_test_files();
  std::erase_if(files, [&](const std::string& file) { return !workspace.has_workload(side, file); });
  return files;
}

std::vector<Job> split_by_file(Job command, Roster& roster, const Workspace& workspace, Servers& servers) {
  Sides<Files> files;
  Failures failures;
  on_both_sides([&](Side side) {
    try {
      files[side] = files_of(side, command, workspace, servers);
    } catch (const WorkerFailed& failed) {
      failures[side] = failed.failure;
    }
  });
  const auto is_mistyped = [&](Side side) {
    return failures[side] && (mentions(failures[side]->cause, "unrecognized arguments") ||
                              mentions(failures[side]->cause, " not found: "));
  };
  if (std::ranges::all_of(both_sides, is_mistyped))
    throw UsageError(
        fmt::format("{}: {}. Check the command.", command.cell.workload_where, failures.head->cause));
  // Base may only lack the suite. If it is broken, each file's own run will say so.
  if (failures.head) {
    record_suite_failures(command, failures, servers);
    return {command};
  }
  if (files.base.empty() && files.head.empty()) {
    throw UsageError(
        fmt::format(command.cell.suite->is_pytest
                        ? fmt::runtime("{}: {} selects no test at head or base. Check its paths and `-k`.")
                        : fmt::runtime("{}: the repository has no module {}. Check its name."),
                    command.cell.workload_where, command.path.head));
  }

  std::vector<Job> jobs;
  const auto add = [&](const std::string& file) -> Job& {
    Job& job = jobs.emplace_back(command);
    job.path = {file, file};
    job.cell.configuration.workload = job.row.configuration.workload = file;
    return job;
  };
  for (const std::string& file : files.head) {
    choose_base_copy(add(file), workspace, roster);
    const auto renamed = workspace.changes.renames.find(file);
    std::erase(files.base, renamed == workspace.changes.renames.end() ? file : renamed->second);
  }
  for (const std::string& file : files.base)
    add(file).give_up(Status::removed, "Base has benchmarks in this file, and head does not");
  return jobs;
}

bool is_about_gpu(const std::optional<Failure>& failure) {
  return failure &&
         std::ranges::any_of(std::array{"cuda", "nvidia", "gpu", "active driver"},
                             [&](const char* word) { return mentions(lower_case(failure->cause), word); });
}

}  // namespace

void record_suite_failures(Job& job, const Failures& failures, Servers& servers) {
  record_failures(job, failures);
  const bool is_new = job.base_copy == BaseCopy::heads_for_lack;
  if (is_about_gpu(failures.head) && (is_new || is_about_gpu(failures.base)) &&
      !servers.probe_gpu(job.runtime(Side::head)).name) {
    job.row.notes.clear();
    record_absent_gpu(job, failures.head->cause);
  }
}

void find_suite_files(Roster& roster, const Workspace& workspace, Servers& servers, std::uint32_t seed) {
  std::vector<Job> jobs;
  std::size_t commands = 0;
  for (Job& job : roster.jobs) {
    if (!job.is_runnable() || !job.cell.suite) {
      jobs.push_back(job);
      continue;
    }
    job.cell.call.seed = seed;
    job.command = commands++;
    std::ranges::move(split_by_file(job, roster, workspace, servers), std::back_inserter(jobs));
  }
  roster.jobs = std::move(jobs);
}

}  // namespace kernel_gate
