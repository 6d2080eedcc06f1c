#pragma once

#include <vector>

#include "gate/config/matrix.hpp"
#include "gate/result/measurements.hpp"
#include "gate/system/machine.hpp"
#include "gate/worker/primed_servers.hpp"

namespace kernel_gate {

/// Which workload file base runs.
enum class BaseCopy {
  own,
  heads_by_choice,  ///< `harness: head`, and the file was edited.
  heads_for_lack,   ///< Base has no such file.
};

/// A call of a timed pair whose outputs did not match plainly.
struct LateMismatch {
  std::uint32_t seed = 0;
  std::int64_t calls_before = 0;
};

/// A row on its way to a verdict.
struct Job {
  Cell cell;
  Sides<std::string> path;
  BaseCopy base_copy = BaseCopy::own;
  std::string lent_folder;          ///< The workload's folder, if base lacks it and so is given all of it.
  bool is_dropped_at_head = false;  ///< It runs only because base's policy gates it.
  std::optional<std::size_t> stands_in_for;  ///< The index of that row: see edited_workloads.hpp.
  std::set<std::string> used_files;          ///< Of the repository, as far as the first calls show.
  std::set<std::string> used_ignored_files;
  std::set<std::string> used_dropped_packages;  ///< Head imports them, though it no longer declares them.
  bool has_random_shapes = false;               ///< Its inputs' shapes differ between base's own runs.
  CallPreparation preparation;
  Storage precision = Storage::float32;  ///< The row's dtype, or a coarser one that base autocasts to.
  bool matched_plainly = false;          ///< In its first call.
  std::optional<LateMismatch> late_mismatch;
  Sides<std::vector<double>> start_seconds;  ///< For each pair: see CostKind::first_calls.
  bool needs_own_process = false;    ///< The rows of its file leave state behind that breaks one of them.
  bool needs_whole_machine = false;  ///< Whether no other pair may run beside one of its own.
  /// How many of those pairs may start together, and then wait for their turns. Its first pair finds out.
  std::size_t pairs_at_once = 1;
  Pauses pauses;
  bool sides_tuned_apart = false;      ///< Triton's autotuner chose differently for them.
  std::string baseline_runtime;        ///< Base's, if it is not the row's.
  std::string benchmark;               ///< Its name in an executable's JSON; empty for the wall time.
  std::optional<std::size_t> command;  ///< Numbers a run's suites.
  std::size_t pass = 0;                ///< A suite's rows share a process only if they share this.
  MeasuredRow row;

  [[nodiscard]] const std::string& runtime(Side side) const {
    return side == Side::base && !baseline_runtime.empty() ? baseline_runtime : cell.configuration.runtime;
  }
  [[nodiscard]] FileRun file_run(Side side, int all_cores = 0) const {
    return {runtime(side), path[side], &cell, pauses[side], all_cores};
  }
  [[nodiscard]] Sides<FileRun> file_runs(int all_cores = 0) const {
    return {file_run(Side::base, all_cores), file_run(Side::head, all_cores)};
  }
  [[nodiscard]] bool is_invoked() const { return traits_of(cell.configuration.runtime).invokes(); }
  [[nodiscard]] bool is_runnable() const { return row.status == Status::measured; }

  /// For the time of a call as the host sees it.
  [[nodiscard]] Clock host_clock() const {
    if (cell.configuration.device == Device::cuda) return Clock::synchronised_wall_time;
    return own_time_is_measurable() ? Clock::own_time : Clock::wall_time;
  }

  [[nodiscard]] bool is_on_gpu() const { return cell.configuration.device == Device::cuda; }
  [[nodiscard]] bool compares_kernels() const {
    return is_on_gpu() && cell.settings.device_timer == Clock::cupti && baseline_runtime.empty();
  }

  /// Takes the row out of the run.
  void give_up(Status status, std::string cause, std::string log = "") {
    row.status = status;
    row.is_timed = true;
    row.cause = std::move(cause);
    row.log = std::move(log);
    row.metrics.clear();
    row.memory.clear();
    row.costs.clear();
    row.kernel_changes.clear();
  }
};

/// For calls whose time is of no interest.
inline Clock plain_clock(const Cell& cell) {
  return cell.configuration.device == Device::cuda ? Clock::synchronised_wall_time : Clock::wall_time;
}

/// Jobs that one pair of processes can serve, one after another. Different workload files never share a
/// process: one could change global state that the other depends on.
using JobGroup = std::vector<Job*>;

}  // namespace kernel_gate
