#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/sides.hpp"
#include "gate/result/vocabulary.hpp"
#include "statistics/stopping.hpp"

// Times are seconds and changes are fractions. Fields under "Judged" follow from the rest: see gate/judge.
namespace kernel_gate {

inline constexpr int result_schema_version = 1;

using statistics::Thresholds;

/// One cell of the matrix.
struct Configuration {
  std::string workload;  ///< Relative to the repository's root.
  std::optional<std::string> case_name;
  std::string runtime;
  std::string dtype;
  std::int64_t batch_size = 1;
  int threads = 1;
  Device device = Device::cpu;

  /// Stable across runs, and different for any two configurations.
  [[nodiscard]] std::string key() const;
};

/// One pair of fresh processes.
struct Sample {
  Sides<double> mean;      ///< Time per call; positive.
  std::int64_t calls = 0;  ///< Timed on each side.
};

struct Estimate {
  Sides<double> mean;
  double median = 0;
  double low = 0;  ///< With `high`, the central interval that holds the thresholds' probability.
  double high = 0;
  double probability_faster = 0;
  double probability_equivalent = 0;
  double probability_slower = 0;
};

struct Metric {
  MetricName name = MetricName::time;
  Clock clock = Clock::own_time;
  Thresholds thresholds;
  std::vector<Sample> samples;
  std::optional<std::size_t> confirm_from;  ///< See statistics::Evidence.
  std::int64_t calls_wanted = 0;            ///< Calls a side before a rare stall counts as ruled out.

  // Judged.
  Verdict verdict = Verdict::inconclusive;
  bool blocking = false;
  std::optional<Estimate> estimate;

  [[nodiscard]] std::int64_t calls() const;
  [[nodiscard]] statistics::Evidence evidence(std::size_t comparisons) const;
};

/// The GPU as it was at the end of a pair.
struct GpuState {
  int sm_clock_mhz = 0;
  int memory_clock_mhz = 0;
  std::vector<std::string> throttled_by;
};

struct Row {
  Configuration configuration;
  Status status = Status::measured;
  std::string cause;  ///< One line: why the row was not measured.
  std::string log;    ///< The traceback or the output behind `cause`.
  Outputs outputs = Outputs::unchecked;
  std::string outputs_cause;  ///< Why the outputs differ, or could not be checked though they should be.
  std::vector<std::string> notes;
  Reaction on_changed_outputs = Reaction::fail;
  Reaction on_already_broken = Reaction::fail;
  std::vector<Metric> metrics;
  std::vector<GpuState> gpu_states;
  double sampling_seconds = 0;

  // Judged.
  Verdict verdict = Verdict::inconclusive;
  Outcome outcome = Outcome::pass;
  std::string message;

  /// Whether it has enough samples for an estimate.
  [[nodiscard]] bool was_measured() const;
  /// The metric behind the row's verdict; null if there is none.
  [[nodiscard]] const Metric* leading_metric() const;
};

struct Revision {
  std::string commit;
  bool dirty = false;
  std::string python_version;
  std::string torch_version;
};

struct Machine {
  std::string cpu;
  int cores = 0;
  std::int64_t memory_bytes = 0;
  std::string system;
  std::optional<std::string> gpu;
};

struct WorkloadChange {
  WorkloadEdit edit = WorkloadEdit::edited;
  std::string workload;
  std::optional<std::string> renamed_from;
  bool head_copy_on_both_sides = false;
};

struct Report {
  std::string id;
  std::string tool_version;
  std::string started_at;  ///< RFC 3339, UTC.
  double duration_seconds = 0;
  std::optional<std::string> repository;
  std::optional<std::string> branch;
  std::optional<std::int64_t> pull_request;
  std::optional<std::string> shard;
  Sides<Revision> revisions;
  Machine machine;
  std::uint32_t seed = 0;
  bool strict = false;
  double budget_seconds = 0;
  std::size_t comparisons = 1;  ///< See statistics::Evidence.
  std::vector<WorkloadChange> workload_changes;
  std::vector<std::string> run_warnings;  ///< About the run as a whole.
  std::vector<Row> rows;

  // Judged.
  Outcome outcome = Outcome::pass;
  std::vector<std::string> warnings;  ///< `run_warnings`, then one for each row that warns.

  /// Adds to `run_warnings`, unless it is there already.
  void warn(const std::string& warning);
};

}  // namespace kernel_gate
