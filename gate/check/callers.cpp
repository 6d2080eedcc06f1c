#include "gate/check/callers.hpp"

#include <algorithm>

#include "gate/check/shared_inputs.hpp"
#include "gate/system/on_both_sides.hpp"

namespace kernel_gate {

Callers::Callers(bool are_scouts, const Workspace& workspace, const std::optional<ChangeMap>& change,
                 Servers& servers, std::uint32_t seed)
    : draws_again(are_scouts),
      are_scouts_(are_scouts),
      workspace_(workspace),
      change_(change),
      servers_(servers),
      seed_(seed) {
  if (are_scouts) watch_.emplace(watch_ignored_files(workspace));
}

void Callers::call(Job& job) {
  failures = {};
  seen = {};
  other_inputs = {};
  on_both_sides([&](Side side) {
    failures[side] = load(side, job);
    draw_again(side, job);
    if (!job.is_on_gpu()) call(side, job);
  });
  // An autotuner must have the GPU to itself.
  for (const Side side : both_sides) {
    if (job.is_on_gpu()) call(side, job);
  }
  if (!watch_) return;
  // Code from the wrong place can also be why a side failed, so this comes first.
  std::vector<fs::path> opened;
  watch_->add_opened(opened);
  watched_files_.insert(opened.begin(), opened.end());
  Sides<Origins> origins{sides_.base.origins, sides_.head.origins};
  std::ranges::copy(watched_files_, std::back_inserter(origins.head.opened));
  check_origins(job, origins, workspace_);
}

void Callers::restart_unwatched(const Job& job) {
  end();
  on_both_sides([&](Side side) { start(side, job, false); });
}

void Callers::forget_load_failures() {
  for (const Side side : both_sides) sides_[side].load_failure.reset();
}

void Callers::end() {
  on_both_sides([&](Side side) {
    sides_[side].reach.reset();
    sides_[side].worker.reset();
  });
}

void Callers::start(Side side, const Job& job, bool watches_change) {
  Caller& caller = sides_[side];
  caller.worker = are_scouts_ ? servers_.fork_worker(side, job.runtime(side))
                              : servers_.fork_worker(side, job.file_run(side));
  const std::optional<ChangeMap> unknown;
  if (are_scouts_)
    caller.reach.emplace(*caller.worker,
                         watches_change && job.path[side].ends_with(".py") ? change_ : unknown);
  caller.worker->load(
      job.path[side], job.cell, seed_,
      {.is_scout = are_scouts_, .watches_memory = true, .watches_kernels = job.compares_kernels()});
}

std::optional<Failure> Callers::load(Side side, const Job& job) {
  Caller& caller = sides_[side];
  try {
    if (caller.reach) caller.reach->forget_others();
    if (!caller.worker && !caller.load_failure) start(side, job, true);
  } catch (const WorkerFailed& failed) {
    caller.load_failure = failed.failure;
  }
  return caller.load_failure;
}

void Callers::draw_again(Side side, const Job& job) {
  try {
    if (!failures[side] && draws_again && job.cell.settings.outputs != Reaction::ignore)
      other_inputs[side] = draw_other_inputs(*sides_[side].worker, job.cell);
  } catch (const WorkerFailed& failed) {
    failures[side] = failed.failure;
  }
}

void Callers::call(Side side, const Job& job) {
  Caller& caller = sides_[side];
  try {
    if (!failures[side]) seen[side] = observe(*caller.worker, job.cell);
  } catch (const WorkerFailed& failed) {
    failures[side] = failed.failure;
  }
  try {
    if (!caller.reach || !caller.worker->is_alive()) return;
    caller.may_be_reached = failures[side] || caller.reach->may_reach_row();
    caller.pause = find_pause(*caller.worker);
    Origins latest = caller.worker->origins();
    latest.modules.merge(caller.origins.modules);
    caller.origins = std::move(latest);
  } catch (const WorkerFailed& failed) {
    if (!failures[side]) failures[side] = failed.failure;
  }
}

}  // namespace kernel_gate
