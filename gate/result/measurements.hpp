#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/audit.hpp"
#include "gate/result/configuration.hpp"
#include "gate/result/kernel.hpp"
#include "gate/result/op_profile.hpp"
#include "gate/result/profile.hpp"
#include "gate/result/sides.hpp"
#include "gate/result/vocabulary.hpp"
#include "statistics/stopping.hpp"

// What happened in a run, with no verdict. Times are seconds and changes are fractions.
namespace kernel_gate {

inline constexpr int most_shards = 256;  // GitHub's limit on a matrix.
inline constexpr std::size_t most_rows = 10'000;

using statistics::Thresholds;

template <>
struct Names<statistics::Mean> {
  static constexpr std::array all{"arithmetic", "geometric"};
};

/// One pair of fresh processes.
struct Sample {
  Sides<double> mean;      ///< Time per call; positive.
  std::int64_t calls = 0;  ///< Timed on each side.
};

/// The samples of one metric, with the thresholds that decided when to stop taking them.
struct Readings {
  MetricName name = MetricName::time;
  Clock clock = Clock::own_time;
  Thresholds thresholds;
  std::vector<Sample> samples;
  std::optional<std::size_t> confirm_from;  ///< See statistics::Evidence.
  std::int64_t calls_wanted = 0;            ///< Calls a side before a rare stall counts as ruled out.
  std::size_t comparisons = 1;              ///< See statistics::Evidence. It counts all shards.
  std::size_t pairs_wanted = 0;             ///< See statistics::Evidence.
  statistics::Mean mean = statistics::Mean::arithmetic;

  [[nodiscard]] std::int64_t calls() const;
  /// The most that one process made.
  [[nodiscard]] std::int64_t consecutive_calls() const;
  [[nodiscard]] statistics::Evidence evidence() const;
  [[nodiscard]] statistics::Assessment assess() const { return statistics::assess(evidence(), thresholds); }
};

/// The GPU as it was at the end of a pair.
struct GpuState {
  int sm_clock_mhz = 0;
  int memory_clock_mhz = 0;
  std::vector<std::string> throttled_by;
};

/// What one side's runtime did to get ready for its first call.
struct Compilation {
  double seconds = 0;
  std::vector<std::string> graph_breaks;  ///< The reason for each.
  std::vector<std::string> autotuning;    ///< "kernel: BLOCK=128, num_warps=4", sorted.

  [[nodiscard]] bool is_empty() const { return seconds == 0 && graph_breaks.empty() && autotuning.empty(); }
};

/// The most memory that a row's inputs and one call hold at once.
struct PeakMemory {
  MemoryPlace place = MemoryPlace::host;
  Sides<double> bytes;
  double band = 0;
  Sides<double> kept_bytes;  ///< What the calls of the long run added steadily, and did not give back.

  /// Both: beyond the band, and by more than allocators vary.
  [[nodiscard]] bool has_higher_peak() const;
  [[nodiscard]] bool keeps_more() const;
  [[nodiscard]] bool has_grown() const { return has_higher_peak() || keeps_more(); }
};

struct Cost {
  CostKind kind = CostKind::first_calls;
  Sides<double> seconds;

  /// Whether it is beyond its kind's wide band.
  [[nodiscard]] bool is_much_worse() const;
};

/// Evidence that a pass needs, and that the gate does not have.
struct Gap {
  Claim claim = Claim::own_code;
  std::string cause;  ///< Whole sentences, with what to do.
};

/// All that is known of a row, but for its metrics.
struct RowFacts {
  Configuration configuration;
  int line = 1;                     ///< Where the workload defines `run`.
  std::optional<std::size_t> part;  ///< In a merged report, its index in `parts`.
  Status status = Status::measured;
  bool is_timed = true;  ///< False if it was measured, and provably runs the same on both sides.
  std::string cause;     ///< One line: why the row was not measured.
  std::string log;       ///< The traceback or the output behind `cause`.
  Outputs outputs = Outputs::unchecked;
  std::string outputs_cause;  ///< Why the outputs differ, or could not be checked though they should be.
  std::vector<std::string> notes;
  Reaction on_changed_outputs = Reaction::fail;
  Reaction on_already_broken = Reaction::fail;
  Reaction on_more_memory = Reaction::warn;
  std::vector<PeakMemory> memory;
  std::vector<Cost> costs;
  std::vector<Gap> gaps;
  std::optional<Explanation> explanation;
  std::vector<KernelChange> kernel_changes;
  std::vector<GpuState> gpu_states;
  std::optional<Sides<Compilation>> compilation;
  double sampling_seconds = 0;
  std::vector<AuditCheck> audit;  ///< Each check that applies, in order; empty if the row was not audited.
  std::optional<double> compiled_speedup;  ///< Of the reference under torch.compile, in the first metric.

  /// Null if there is none.
  [[nodiscard]] const AuditCheck* failed_check() const;
  [[nodiscard]] bool uses_more_memory() const;
  [[nodiscard]] bool lacks(Claim claim) const;
};

struct MeasuredRow : RowFacts {
  std::vector<Readings> metrics;
  std::optional<Profile> profile;
};

struct WorkloadChange {
  WorkloadEdit edit = WorkloadEdit::edited;
  std::string workload;
  std::optional<std::string> renamed_from;
  bool head_copy_on_both_sides = false;
};

/// A package of which the sides had different versions.
struct PackageChange {
  std::string name;
  Sides<std::optional<std::string>> versions;  ///< Empty for a side that lacks it.
};

struct Shard {
  int index = 1;  ///< From 1.
  int count = 1;

  /// "2/3"
  [[nodiscard]] std::string name() const;
  /// The reverse; empty unless 1 <= index <= count <= `most_shards`.
  static std::optional<Shard> parse(const std::string& text);
};

/// One of the runs that a merged report was made of.
struct Part {
  std::string id;
  std::optional<Shard> shard;
  Machine machine;
  std::uint32_t seed = 0;
};

/// What a run took of a runner, with its lost jobs.
struct RunnerUse {
  std::string name;
  std::size_t jobs = 0;
  double held_seconds = 0;  ///< Summed over the jobs.
  std::size_t sent_bytes = 0;
  std::optional<double> price_an_hour;

  [[nodiscard]] std::optional<double> cost() const;
};

/// The job of a workflow that a report belongs to.
struct CiJob {
  std::string key;  ///< Finds its comment again.
  std::string title;
};

/// Something that GitHub or the dashboard did not do.
struct BackendProblem {
  std::string message;
  bool unreachable = false;  ///< Else it refused, which leaves the outcome alone.
};

struct StageTime {
  RunStage stage = RunStage::copying;
  double seconds = 0;
};

/// All that is known of a run, but for its rows.
struct RunFacts {
  std::string id;
  std::string tool_version;
  std::string started_at;  ///< RFC 3339, UTC.
  double duration_seconds = 0;
  std::optional<std::string> repository;
  std::optional<std::string> repository_url;
  std::optional<std::string> branch;
  std::optional<std::string> default_branch;
  std::optional<std::int64_t> pull_request;
  std::optional<CiJob> job;
  std::optional<Shard> shard;
  std::string matrix_id;  ///< Equal for the shards of one matrix; empty without a shard.
  std::vector<Part> parts;
  std::vector<RunnerUse> runners;
  std::vector<Shard> missing_shards;
  std::optional<Audit> audit;
  Sides<Revision> revisions;
  Machine machine;
  std::uint32_t seed = 0;
  double budget_seconds = 0;
  bool is_incomplete = false;  ///< A signal stopped it.
  std::vector<StageTime> stages;
  std::vector<WorkloadChange> workload_changes;
  std::vector<PackageChange> packages;
  std::vector<std::string> run_warnings;  ///< About the run as a whole.
  std::vector<std::string> notes;         ///< The same, with no effect on the outcome.
  std::vector<BackendProblem> backend_problems;
  std::string page_url;  ///< Where a dashboard shows it, once it is uploaded. No result file has it.

  /// Adds to `run_warnings`, unless it is there already.
  void warn(const std::string& warning);
  /// Whether it is of a committed change of the default branch.
  [[nodiscard]] bool measures_a_merge() const;
  /// Whether its sides are a reference and a candidate that were named as files.
  [[nodiscard]] bool is_verification() const { return audit && audit->files; }
  /// All that are not about one row.
  [[nodiscard]] std::vector<std::string> general_warnings() const;
};

struct Measurements : RunFacts {
  std::vector<MeasuredRow> rows;
};

}  // namespace kernel_gate
