#pragma once

#include <set>

#include "gate/result/profile.hpp"
#include "gate/worker/recording.hpp"
#include "gate/worker/worker_process.hpp"

namespace kernel_gate {

// The requests that a profile makes.

struct TracedBlock {
  Clock clock = Clock::own_time;
  std::int64_t calls = 1;
  std::int64_t warm_calls = 0;  ///< Made first, and left out.
  bool cold_l2 = false;
  trace::CallKind kind = trace::CallKind::with_ops;
};

struct TracerTraits {
  bool hides_lines = false;  ///< Its calls are compiled, so it needs a reference call.
  bool can_omit_ops = false;
};

/// After `prepare_timing`. Lines are traced at or below `paths`.
TracerTraits start_trace(WorkerProcess& worker, const std::vector<std::string>& paths);
/// The seconds that the calls took.
double trace_block(WorkerProcess& worker, const TracedBlock& block);
Recording stop_trace(WorkerProcess& worker);
/// Empty if it has no library to measure them with.
std::optional<Peaks> measure_peaks(WorkerProcess& worker, const std::set<std::string>& dtypes);
/// For up to so many of one call's kernels, in the order of their launch.
std::vector<Counters> read_counters(WorkerProcess& worker, std::size_t kernels);

}  // namespace kernel_gate
