#include "gate/execute/travel.hpp"

#include <fmt/format.h>

#include "gate/execute/packing.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/hash.hpp"

namespace cereal {

using namespace kernel_gate;

FIELDS(Configuration, workload, case_name, runtime, dtype, batch_size, threads, device, runner)
FIELDS(Revision, commit, dirty, python_version, torch_version)
FIELDS(Machine, cpu, cores, memory_bytes, system, gpu, labels)
FIELDS(Sample, mean, calls)
FIELDS(Readings, name, clock, thresholds, samples, confirm_from, calls_wanted, comparisons, pairs_wanted,
       mean)
FIELDS(GpuState, sm_clock_mhz, memory_clock_mhz, throttled_by)
FIELDS(Compilation, seconds, graph_breaks, autotuning)
FIELDS(PeakMemory, place, bytes, band, kept_bytes)
FIELDS(Cost, kind, seconds)
FIELDS(Gap, claim, cause)
FIELDS(AuditCheck, check, result, evidence)
FIELDS(Audit, seed, files)
FIELDS(SourceLine, file, line, text)
FIELDS(Peaks, operations_a_second, bandwidths, launch_seconds)
FIELDS(Peaks::Bandwidth, bytes, bytes_a_second)
FIELDS(Roof, bound, operations, bytes, limit_seconds)
FIELDS(Op, kind, name, within, source, shapes, calls, seconds, roof, module, modules, kernel)
FIELDS(Suggestion, rule, finding, fix, link, source, most_gain)
FIELDS(InputChange, aspect, values)
FIELDS(Cause, source, is_removed, is_certain, added_seconds)
FIELDS(OpChange, sides, is_touched, input, cause)
FIELDS(Kernel, name, code, grid, block, shared_bytes, registers, spilled_bytes, instructions,
       float64_instructions, tensor_instructions, occupancy)
FIELDS(Explanation, problem, metric, measured, ops, causes, peaks, suggestions, seconds_taken)
FIELDS(Counters, dram_throughput, sm_throughput, occupancy)
FIELDS(DeviceWork, name, calls, seconds, counters)
FIELDS(ProfiledOp, op, host_seconds, synchronisations, device_work)
FIELDS(DeviceSummary, busy_seconds, kernels, copies, copy_seconds, synchronisations, synchronisation_seconds)
FIELDS(TraceSlice, track, name, source, shapes, start, seconds, flow, is_on_device)
FIELDS(Profile, configuration, problem, log, is_broken, seconds, traced_calls, ops, device, peaks, peak_bytes,
       suggestions, notes, slices)
FIELDS(RowFacts, configuration, line, part, status, is_timed, cause, log, outputs, outputs_cause, notes,
       on_changed_outputs, on_already_broken, on_more_memory, memory, costs, gaps, explanation,
       kernel_changes, gpu_states, compilation, sampling_seconds, audit, compiled_speedup)
FIELDS(WorkloadChange, edit, workload, renamed_from, head_copy_on_both_sides)
FIELDS(PackageChange, name, versions)
FIELDS(Shard, index, count)
FIELDS(Part, id, shard, machine, seed)
FIELDS(RunnerUse, name, jobs, held_seconds, sent_bytes, price_an_hour)
FIELDS(StageTime, stage, seconds)
FIELDS(CiJob, key, title)
FIELDS(BackendProblem, message, unreachable)
FIELDS(RunFacts, id, tool_version, started_at, duration_seconds, repository, repository_url, branch,
       default_branch, pull_request, job, shard, matrix_id, parts, runners, missing_shards, audit, revisions,
       machine, seed, budget_seconds, is_incomplete, stages, workload_changes, packages, run_warnings, notes,
       backend_problems, page_url)
FIELDS(Thresholds, band, block_above, probability)
FIELDS(Located, text, where)
FIELDS(Case, name, arguments)
FIELDS(Axes, cases, runtimes, dtypes, batch_sizes, threads, device)
FIELDS(ThresholdLayer, band, block_above, probability)
FIELDS(SettingsLayer, thresholds, time, device_time, metrics, outputs, already_broken, memory, memory_band,
       rtol, atol, timeout, min_pairs, long_run, cold_l2, device_timer)
FIELDS(Override, when, settings, where)
FIELDS(Scope, axes, settings, overrides, harness, paths, timers, needs)
FIELDS(Labels, gpus, memory_bytes, capability, tags)
FIELDS(SlurmSettings, partition, gres, account, cpus, options)
FIELDS(Runner, name, hosts, slurm, nodes, setup, python, labels, price_an_hour, queue_timeout, timeout)
FIELDS(Portion, keys, of_suites, runners, labels)
FIELDS(Suite, is_pytest, module, arguments, environment, directory)
FIELDS(WorkloadEntry, path, scope, suite)
FIELDS(Config, scope, workloads, refs, python, side_python, budget, parallel, explain, max_file_size, strict,
       time_all, accept_label, build, build_timeout, python_path, shared_modules, shared_files, preload,
       runners)
FIELDS(SandboxLimits, memory_bytes, disk_bytes, processes)
FIELDS(SandboxRequest, asked, readable)
FIELDS(AuditRequest, scans, seed, domains, fixed, evaluates, only_screens, times_compiled)
FIELDS(SourceTree, commit, is_working_tree, python, builds, packages)
FIELDS(Rivals, paths, candidate_files)
FIELDS(Matrix, flags, head, base, is_base_binding, config_files, filter, shard, gpu_shards, portion,
       baseline_runtime)
FIELDS(Timing, budget, parallel, times_one_pair, least_pairs, outlasts_budget, most_pairs, margin,
       most_seconds_for_stalls, is_brief, awaits_all_metrics, earns_pass, hurries_after_failure,
       spares_unreached, measures_side_costs, explained_rows, injected_slowdown)
FIELDS(Profiling, reads_counters)
FIELDS(Task, facts, repository, trees, lent_files, rivals, matrix, runners, sandbox, audit, looks_for_evasion,
       timing, profiling)

template <typename Archive>
void serialize(Archive& archive, MeasuredRow& row) {
  static_assert(sizeof row ==
                sizeof(RowFacts) + sizeof row.metrics + sizeof row.profile);  // NOLINT(bugprone-sizeof-*)
  archive(static_cast<RowFacts&>(row), row.metrics, row.profile);
}

template <typename Archive>
void serialize(Archive& archive, Measurements& run) {
  static_assert(sizeof run == sizeof(RunFacts) + sizeof run.rows);  // NOLINT(bugprone-sizeof-*)
  archive(static_cast<RunFacts&>(run), run.rows);
}

template <typename Archive>
void serialize(Archive& archive, fs::path& path) {
  std::string text = path;
  archive(text);
  if constexpr (Archive::is_loading::value) path = text;
}

}  // namespace cereal

namespace kernel_gate {
namespace {

std::string first_line(std::string_view kind, std::string_view body) {
  return fmt::format("kernel-gate {} {} {}\n", KERNEL_GATE_VERSION, kind, hash_text(body));
}

}  // namespace

std::string seal(std::string_view kind, const std::string& body) {
  return first_line(kind, body) + body;
}

std::string unseal(std::string_view kind, std::string_view bytes) {
  const std::string_view body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(first_line(kind, body)))
    throw UsageError(
        fmt::format("The file of {} is damaged, or is not from kernel-gate {}. Send it again, with the same "
                    "version at both ends.",
                    kind, KERNEL_GATE_VERSION));
  return std::string(body);
}

std::string pack(const Task& task) {
  return pack_as("a task", task);
}

Task unpack_task(std::string_view bytes) {
  return unpack_as<Task>("a task", bytes);
}

std::string pack(const Measurements& measurements) {
  return pack_as("measurements", measurements);
}

Measurements unpack_measurements(std::string_view bytes) {
  return unpack_as<Measurements>("measurements", bytes);
}

}  // namespace kernel_gate
