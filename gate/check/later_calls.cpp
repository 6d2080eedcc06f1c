#include "gate/check/later_calls.hpp"

#include "gate/system/on_both_sides.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {

Tolerance tolerance_of(const Job& job) {
  return {job.precision, job.cell.configuration.device, job.cell.settings.rtol, job.cell.settings.atol};
}

ObserveAgain fresh_observer(const Job& job, std::uint32_t seed, Servers& servers) {
  return [&job, seed, &servers](Side side, const Scene& scene, const Treatment& treatment) {
    const auto observe_in = [&](const std::unique_ptr<ForkedWorker>& worker) {
      worker->load(job.path[side], job.cell, seed);
      return observe(*worker, job.cell, scene, treatment);
    };
    try {
      return observe_in(servers.fork_worker(side, job.file_run(side)));
    } catch (const WorkerFailed&) {
      if (!job.pauses[side]) throw;
    }
    return observe_in(servers.fork_worker(side, job.runtime(side)));
  };
}

std::optional<std::int64_t> find_late_mismatch(const Job& job, const Workers& workers) {
  // Several in a row, for a fault that comes only in some calls.
  constexpr std::int64_t most_calls = 8;
  constexpr double most_seconds = 0.25;
  const Stopwatch looking;
  for (std::int64_t calls = 0; calls < most_calls && (calls == 0 || looking.seconds() < most_seconds);
       ++calls) {
    Sides<Observation> seen;
    on_both_sides([&](Side side) { seen[side] = observe_next(*workers[side], job.preparation); });
    if (!match_plainly(seen, tolerance_of(job))) return calls;
  }
  return std::nullopt;
}

void check_later_outputs(Job& job, const Scene& scene, std::uint32_t seed, Servers& servers) {
  OutputCheck check;
  try {
    check = check_later_call(scene, tolerance_of(job), fresh_observer(job, seed, servers));
  } catch (const WorkerFailed& failed) {
    if (failed.side == Side::base) return;
    check = {Outputs::unchecked, "head fails in a later call, where base does not: " + failed.failure.cause};
  }
  // A row that needed leeway in its first call may match plainly only now and then.
  if (check.outputs == Outputs::match || (check.outputs == Outputs::unchecked && !job.matched_plainly))
    return;
  job.row.outputs = check.outputs;
  job.row.outputs_cause = std::move(check.cause);
}

}  // namespace kernel_gate
