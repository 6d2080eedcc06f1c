#include "gate/check/edited_workloads.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernel_gate {
namespace {

/// An edit to a suite may rename a row or resize its sweep.
bool is_lost_call(const Job& job) {
  return job.row.status == Status::removed && job.cell.call.places.base;
}

bool needs_stand_in(const Job& job, const Workspace& workspace) {
  const bool is_incomparable = job.row.status == Status::incomparable && !job.has_random_shapes;
  if ((!job.is_runnable() && !is_incomparable && !is_lost_call(job)) || job.row.outputs == Outputs::differ ||
      !job.row.is_timed || !is_edited(job, workspace))
    return false;
  const auto is_library = [&](const std::string& file) {
    return file != job.path.base && file != job.path.head && job.used_files.contains(file) &&
           (workspace.snapshots.base.has(file) || workspace.snapshots.head.has(file));
  };
  if (is_incomparable && std::ranges::any_of(workspace.snapshots.base.files, is_library)) return true;
  // What a build or a compiler reads goes unseen.
  return std::ranges::any_of(workspace.changes.files, [&](const std::string& file) {
    return is_library(file) || is_native_source(file) ||
           (workspace.has_build() && file != job.path.head && file != job.path.base);
  });
}

Job stand_in_for(std::size_t index, const Roster& roster, Side version, const Workspace& workspace) {
  const Job& job = roster.jobs[index];
  Job stand_in{
      .cell = job.cell, .path = job.path, .stands_in_for = index, .needs_own_process = job.needs_own_process};
  stand_in.cell.head_inputs_from.clear();
  stand_in.command = job.command;
  stand_in.cell.call.places[other(version)] = job.cell.call.places[version];
  stand_in.path[other(version)] = lend_version(version, job, workspace);
  stand_in.row = blank_row(job.cell);
  stand_in.row.line = job.row.line;
  stand_in.row.notes.push_back(
      fmt::format("This is {}'s version of the workload, run against both libraries.", name_of(version)));
  return stand_in;
}

int urgency_of(const Job& job) {
  if (job.row.status == Status::incomparable || is_lost_call(job)) return -1;
  if (!job.is_runnable() || job.row.outputs == Outputs::differ) return 4;
  int urgency = 0;
  for (const Readings& metric : job.row.metrics) {
    const statistics::Assessment assessment = metric.assess();
    if (assessment.finding == statistics::Finding::inconclusive) urgency = std::max(urgency, 1);
    if (assessment.finding == statistics::Finding::slower)
      urgency = std::max(urgency, assessment.blocks ? 3 : 2);
  }
  return urgency;
}

}  // namespace

bool is_edited(const Job& job, const Workspace& workspace) {
  if (job.base_copy != BaseCopy::own || job.is_invoked() || !job.path.head.ends_with(".py")) return false;
  const auto text = [&](Side side) {
    return read_start(workspace.snapshots[side].root / job.path[side], std::string::npos);
  };
  return workspace.changes.files.contains(job.path.head) && text(Side::base) != text(Side::head);
}

std::string lend_version(Side side, const Job& job, const Workspace& workspace) {
  fs::path lent = job.path[other(side)];
  lent.replace_filename(fmt::format("{}_at_{}.py", lent.stem().string(), name_of(side)));
  copy_entry(fs::canonical(workspace.snapshots[side].root / job.path[side]),
             workspace.snapshots[other(side)].root / lent);
  return lent;
}

void add_stand_ins(Roster& roster, const Workspace& workspace,
                   const std::function<void(const std::vector<JobGroup>&)>& make_first_calls) {
  std::set<std::size_t> waiting;
  for (std::size_t index = 0; index < roster.jobs.size(); ++index) {
    if (needs_stand_in(roster.jobs[index], workspace)) waiting.insert(index);
  }
  for (const Side version : both_sides) {
    const std::size_t first = roster.jobs.size();
    for (const std::size_t index : waiting) {
      if (version == Side::base || !is_lost_call(roster.jobs[index]))
        roster.jobs.push_back(stand_in_for(index, roster, version, workspace));
    }
    make_first_calls(roster.groups(first));
    // The library's interface may have changed along with the workload.
    std::erase_if(roster.jobs, [](const Job& job) {
      return job.stands_in_for && (!job.is_runnable() || job.row.outputs == Outputs::differ);
    });
    for (std::size_t index = first; index < roster.jobs.size(); ++index)
      waiting.erase(roster.jobs[index].stands_in_for.value());
  }
  for (const std::size_t index : waiting) {
    if (!roster.jobs[index].is_runnable()) continue;
    roster.jobs[index].row.gaps.push_back(
        {Claim::same_work,
         "This change edits the workload and its library, and neither version of the workload runs against "
         "both libraries. Check that the edit leaves the work as it was."});
  }
}

void settle_stand_ins(Roster& roster) {
  for (; !roster.jobs.empty() && roster.jobs.back().stands_in_for; roster.jobs.pop_back()) {
    Job& stand_in = roster.jobs.back();
    Job& job = roster.jobs.at(*std::exchange(stand_in.stands_in_for, std::nullopt));
    if (urgency_of(stand_in) <= urgency_of(job)) continue;
    if (job.row.status == Status::incomparable)
      stand_in.row.gaps.push_back(
          {Claim::same_work,
           fmt::format("The edit to the workload itself was not measured, since the inputs changed: {}.",
                       job.row.cause)});
    stand_in.is_dropped_at_head = job.is_dropped_at_head || is_lost_call(job);
    job = std::move(stand_in);
  }
}

}  // namespace kernel_gate
