#pragma once

#include "gate/result/configuration.hpp"
#include "gate/result/op_profile.hpp"

namespace kernel_gate {

/// Shares of the GPU's peak.
struct Counters {
  double dram_throughput = 0;
  double sm_throughput = 0;
  double occupancy = 0;
};

/// A kernel, a copy or a memset.
struct DeviceWork {
  std::string name;
  double calls = 0;
  double seconds = 0;
  std::optional<Counters> counters;
};

struct ProfiledOp {
  Op op;  ///< On a GPU, with its time there.
  double host_seconds = 0;
  double synchronisations = 0;
  std::vector<DeviceWork> device_work;  ///< The longest first.
};

/// What the GPU did, and did not do, in one call.
struct DeviceSummary {
  double busy_seconds = 0;
  double kernels = 0;
  double copies = 0;
  double copy_seconds = 0;
  double synchronisations = 0;
  double synchronisation_seconds = 0;  ///< That the host spent in them.
};

/// An op, a line or a piece of the GPU's work in a traced call.
struct TraceSlice {
  std::string track;
  std::string name;
  std::string source;
  std::string shapes;
  double start = 0;
  double seconds = 0;
  std::int64_t flow = 0;  ///< Shared by a launch and its kernel; 0 for the rest.
  bool is_on_device = false;
};

/// Where one row's call spends its time.
struct Profile {
  Configuration configuration;
  std::string problem;  ///< Why there is nothing more; empty if there is.
  std::string log;
  bool is_broken = false;  ///< Whether the problem is a failure of the workload or of its profiler.
  double seconds = 0;      ///< Of a call that is not traced; on a GPU, up to a synchronise.
  std::size_t traced_calls = 0;
  std::vector<ProfiledOp> ops;  ///< The longest first.
  std::optional<DeviceSummary> device;
  std::optional<Peaks> peaks;
  std::map<MemoryPlace, double> peak_bytes;
  std::vector<Suggestion> suggestions;
  std::vector<std::string> notes;
  std::vector<TraceSlice> slices;

  /// When the GPU has nothing to do: gaps between launches, and the start and the end of the call.
  [[nodiscard]] double idle_seconds() const;
  /// The call's time, which the GPU's can exceed, as only that is taken with a cold cache.
  [[nodiscard]] double whole_seconds() const;
  /// What the ops and the idle time leave of that; negative if they exceed it.
  [[nodiscard]] double unaccounted_seconds() const;
  /// Amdahl's law: the share of the call that goes if `op` is `factor` times as fast. That may be infinite.
  [[nodiscard]] double gain_from(const Op& op, double factor) const;
};

/// How many of a row's ops are shown.
inline constexpr std::size_t usual_most_ops = 15;

struct ProfileRun {
  Machine machine;
  Revision revision;
  std::vector<std::string> warnings;
  std::vector<Profile> profiles;
  std::optional<double> price_an_hour;

  /// Empty without a price or a time, and for a suite, whose rows have no batch.
  [[nodiscard]] std::optional<double> cost_of(const Profile& profile) const;
};

std::string write_profile_json(const ProfileRun& run);
/// All but the traces. Throws UsageError.
ProfileRun read_profile_json(std::string_view text);

/// Chrome's trace format, which Perfetto opens. Each row is a process.
std::string write_trace_json(const ProfileRun& run);

}  // namespace kernel_gate
