#pragma once

#include "gate/profile/attribution.hpp"
#include "gate/worker/servers.hpp"
#include "gate/worker/tracing.hpp"
#include "gate/workspace/job.hpp"
#include "gate/workspace/workspace.hpp"

namespace kernel_gate {

struct TraceOptions {
  std::vector<Side> sides;
  double seconds = 0;     ///< Of calls in each set of processes. Slow calls take longer.
  double step_limit = 0;  ///< In place of the row's timeout.
  bool cold_l2 = false;
  std::uint32_t seed = 0;
};

/// By threads, dtypes and, on a GPU, the workload, whose settings can change them. Empty where they cannot be
/// measured.
using KnownPeaks = std::map<std::tuple<int, std::set<std::string>, std::string>, std::optional<Peaks>>;

/// Profiles one row, in processes that serve nothing else. All but the constructor can throw WorkerFailed.
class RowTracer {
 public:
  RowTracer(const Job& job, const Workspace& workspace, Servers& servers, TraceOptions options);

  /// Traces calls in a fresh process on each side, in turns, and adds them to those so far.
  void trace();
  /// The rest need at least one `trace`.
  [[nodiscard]] Breakdown breakdown(Side side) const;
  /// The side's code, as far as it has been traced.
  Sources& sources(Side side) { return tallies_[side]->sources; }
  /// Of head's latest process.
  std::vector<TraceSlice> slices();
  /// Measures them in head's latest process, unless they are known. Empty if that fails.
  std::optional<Peaks> find_peaks(KnownPeaks& known);
  /// Ends its processes. Their traces stay.
  void end() { workers_ = {}; }
  /// In a fresh process, as CUPTI cannot count while it traces.
  std::vector<Counters> read_counters(std::size_t most_kernels);

 private:
  struct Tally {
    Sources sources;
    Attribution attribution;

    Tally(const Job& job, const Workspace& workspace, Side side);
  };

  void on_each_side(const std::function<void(Side)>& action) const;
  void start(Side side);
  void start_trace(Side side);
  /// Gives the seconds of the dearer side's call.
  double warm_up();
  /// Gives the seconds of a call.
  double time_untraced(Side side, double call_seconds);
  void trace_in_turns(double call_seconds);

  const Job& job_;
  Servers& servers_;
  TraceOptions options_;
  Cell cell_;
  bool is_on_gpu_;
  Random random_;
  Sides<std::optional<Tally>> tallies_;
  Sides<TracerTraits> traits_;
  Workers workers_;
  Recording latest_;
};

}  // namespace kernel_gate
