#include "gate/profile/row_profiles.hpp"

#include <fmt/format.h>

#include "gate/profile/counters.hpp"
#include "gate/profile/roofline.hpp"
#include "gate/profile/row_tracer.hpp"
#include "gate/profile/suggestions.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

constexpr double seconds_of_calls_a_process = 0.7;
constexpr double seconds_for_another_process = 1.2;

/// Gives a note if that fails.
std::optional<std::string> add_counters(Breakdown& breakdown, RowTracer& tracer) {
  if (!breakdown.device) return "Hardware counters are read only on a GPU.";
  try {
    // One more, to see whether the call has the same kernels here.
    if (breakdown.kernels.empty() ||
        assign_counters(breakdown, tracer.read_counters(breakdown.kernels.size() + 1)))
      return std::nullopt;
    return "No hardware counters: CUPTI counted other kernels than it traced, as it does for a CUDA graph.";
  } catch (const WorkerFailed& failed) {
    return describe_counter_failure(failed.failure.cause);
  }
}

void fill(Profile& profile, RowTracer& tracer, KnownPeaks& known_peaks, bool reads_counters) {
  const Stopwatch tracing;
  tracer.trace();
  if (tracing.seconds() < seconds_for_another_process) tracer.trace();
  const Breakdown finest = tracer.breakdown(Side::head);
  Breakdown breakdown = group_by_layer(finest);
  profile.slices = tracer.slices();
  profile.peaks = tracer.find_peaks(known_peaks);
  if (!profile.peaks)
    profile.notes.emplace_back(
        "No roofline: measuring the machine's peaks needs PyTorch or NumPy, and 512 MiB of free memory.");
  if (profile.peaks) place_under_roofline(breakdown, *profile.peaks);
  if (const auto note = reads_counters ? add_counters(breakdown, tracer) : std::nullopt)
    profile.notes.push_back(*note);

  profile.seconds = breakdown.seconds;
  profile.traced_calls = breakdown.traced_calls;
  profile.device = breakdown.device;
  Breakdown by_line = group_by_line(finest);
  if (profile.peaks) place_under_roofline(by_line, *profile.peaks);
  profile.suggestions = suggest_fixes(by_line, profile.peaks);
  profile.ops.assign(breakdown.sites.begin(), breakdown.sites.end());
  std::ranges::stable_sort(profile.ops, std::greater(), [](const ProfiledOp& entry) {
    return std::pair(entry.op.seconds, entry.host_seconds);
  });
}

Profile profile_of(const Job& job, const Workspace& workspace, Servers& servers, KnownPeaks& known_peaks,
                   bool reads_counters) {
  Profile profile{.configuration = job.cell.configuration};
  if (job.is_invoked()) {
    profile.problem = "The gate cannot look into an executable. Use `perf` or Nsight Systems";
    return profile;
  }
  for (const PeakMemory& peak : job.row.memory) profile.peak_bytes[peak.place] = peak.bytes.head;
  const RowSettings& settings = job.cell.settings;
  try {
    RowTracer tracer(job, workspace, servers,
                     {{Side::head},
                      seconds_of_calls_a_process,
                      settings.timeout,
                      settings.cold_l2,
                      std::random_device()()});
    fill(profile, tracer, known_peaks, reads_counters);
  } catch (const WorkerFailed& failed) {
    return {job.cell.configuration, failed.failure.cause, failed.failure.log, true};
  }
  return profile;
}

}  // namespace

void profile_rows(Roster& roster, const Profiling& profiling, const Workspace& workspace, Servers& servers,
                  Progress& progress) {
  KnownPeaks known_peaks;
  for (Job& job : roster.jobs) {
    if (!job.is_runnable()) continue;
    progress.stage("Profiling");
    progress.update(job.cell.configuration.key());
    job.row.profile = profile_of(job, workspace, servers, known_peaks, profiling.reads_counters);
  }
}

}  // namespace kernel_gate
