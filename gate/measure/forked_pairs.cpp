#include "gate/measure/forked_pairs.hpp"

#include "gate/check/failures.hpp"
#include "gate/check/later_calls.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/worker/confinement.hpp"

namespace kernel_gate {

std::size_t count_pairs_that_fit(const Sides<Footprint>& footprints) {
  constexpr double usable_share_of_memory = 0.5;
  const auto& [base, head] = footprints;
  if (base.tunes || head.tunes) return 1;  // An autotuner must have the machine to itself.
  const double host_share =
      static_cast<double>(base.host_bytes + head.host_bytes) / static_cast<double>(usable_memory_bytes());
  return static_cast<std::size_t>(
      std::max(1.0, usable_share_of_memory / std::max({host_share, head.device_share, 1e-3})));
}

void ForkedPair::start_ahead(const RowPair& pair) {
  ahead_ = {pair.job};
  try {
    start_row(pair);
    on_both_sides([&](Side side) {
      ahead_.first_call_seconds[side] =
          workers_[side]->time_block(pair.measurements.front().sampler.clock(), 1).elapsed;
    });
  } catch (const WorkerFailed& failed) {
    ahead_.mishap = Mishap{failed, calls_made(failed.side) + 1};
  }
}

std::optional<Mishap> ForkedPair::sample(RowPair& pair) {
  if (ahead_.job != nullptr && ahead_.job != pair.job) end();
  if (ahead_.mishap) return ahead_.mishap;
  const Sides<std::int64_t> calls_before =
      served_.empty() ? Sides<std::int64_t>{} : Sides{calls_made(Side::base), calls_made(Side::head)};
  try {
    measure(pair);
    return std::nullopt;
  } catch (const WorkerFailed& failed) {
    return Mishap{failed, calls_made(failed.side) - calls_before[failed.side] + 1, served_};
  }
}

void ForkedPair::start_row(const RowPair& pair) {
  const Job& job = *pair.job;
  const bool is_new = !workers_.base;
  if (is_new) {
    Sides<FileRun> runs = job.file_runs(options_.all_cores);
    if (!options_.may_be_primed) runs.base.pause = runs.head.pause = std::nullopt;
    workers_ = servers_.fork_pair(runs, seed_);
  }
  if (options_.all_cores > 0) {
    // What base cannot do there is not held against head, so base must be the first to fail.
    for (const Side side : both_sides) prepare(side, pair, is_new);
  } else {
    on_both_sides([&](Side side) { prepare(side, pair, is_new); });
  }
}

void ForkedPair::measure(RowPair& pair) {
  const Job& job = *pair.job;
  if (ahead_.job == nullptr) start_row(pair);
  Configuration placed = job.cell.configuration;
  placed.threads = std::max(placed.threads, options_.all_cores);
  const std::int64_t calls_at_start = calls_made(Side::head);
  if (const Confinement confinement(workers_, placed); job.is_invoked()) {
    pair.measurements.front().sample = invoke(job);
  } else {
    time_calls(pair);
  }
  if (pair.is_first && !job.is_invoked()) review_first_pair(pair, calls_made(Side::head) - calls_at_start);
  ahead_ = {};
  served_.push_back(pair.job);
}

void ForkedPair::prepare(Side side, const RowPair& pair, bool is_new) {
  const Job& job = *pair.job;
  ForkedWorker& worker = *workers_[side];
  if (is_new) {
    worker.pin(allowed_cores());
    worker.load(job.path[side], job.cell, seed_,
                {.has_one_stream = pair.has_one_stream, .all_cores = options_.all_cores});
  }
  if (job.is_invoked()) return;
  if (job.cell.suite) worker.suite().reach(job.cell);  // Its kernels must be imported before they can forget.
  if (pair.is_confirming && job.sides_tuned_apart) worker.forget_tuning();
  worker.make_inputs(job.cell);
  worker.prepare_timing(job.preparation);
  if (pair.measurements.front().sampler.clock() == Clock::cupti) worker.open_cupti();
  if (options_.all_cores > 0) worker.time_block(Clock::wall_time, 1);
}

void ForkedPair::time_calls(RowPair& pair) {
  constexpr double longest_break_seconds = 0.1;  // In which a GPU keeps its clocks.
  const Job& job = *pair.job;
  for (RowPair::Measurement& measurement : pair.measurements) {
    if (options_.injected_slowdown > 0) workers_.head->slow_down(options_.injected_slowdown);
    if (since_timing_ && since_timing_->seconds() < longest_break_seconds)
      measurement.sampler.skip_raising_clocks();
    const RowPair::Measurement& leading = pair.measurements.front();
    if (ahead_.job != nullptr || &measurement != &leading) measurement.sampler.skip_first_call();
    if (pair.is_first && &measurement != &leading) measurement.sampler.rely_on(leading.sampler);
    measurement.sample = measurement.sampler.sample({workers_.base.get(), workers_.head.get()}, random_);
    since_timing_.emplace();
  }
  for (const Side side : both_sides) {
    const RowPair::Measurement& leading = pair.measurements.front();
    pair.start_seconds[side] = workers_[side]->adapt_seconds() + leading.sampler.start_seconds()[side] +
                               std::max(0.0, ahead_.first_call_seconds[side] - leading.sample.mean[side]);
  }
  if (job.is_on_gpu()) pair.gpu_state = workers_.head->gpu_state();
}

void ForkedPair::review_first_pair(RowPair& pair, std::int64_t timed_calls) {
  const Job& job = *pair.job;
  // The others run side by side anyway, unless they need too much memory for that.
  if (job.is_on_gpu() || job.cell.configuration.threads > 1) {
    Sides<Footprint> footprints;
    on_both_sides([&](Side side) { footprints[side] = workers_[side]->footprint(); });
    pair.pairs_at_once = count_pairs_that_fit(footprints);
    pair.has_one_stream = footprints.base.has_one_stream && footprints.head.has_one_stream;
  }
  // An export keeps the weights of the first call, and another runtime draws this pair's own.
  if (job.row.outputs != Outputs::match || !job.baseline_runtime.empty()) return;
  if (const auto further = find_late_mismatch(job, workers_))
    pair.late_mismatch = {seed_, timed_calls + *further};
}

Sample ForkedPair::invoke(const Job& job) {
  Sample sample{.calls = 1};
  const Side first = both_sides.at(random_() % 2);
  for (const Side side : {first, other(first)}) {
    const Invocation& invocation = workers_[side]->invoke(job.cell);
    sample.mean[side] = invocation.wall_seconds;
    if (job.benchmark.empty()) continue;
    const ReportedBenchmark* reported = invocation.find(job.benchmark);
    if (reported == nullptr) throw WorkerFailed(side, {"It does not report this benchmark in every run"});
    if (!reported->error.empty()) throw WorkerFailed(side, {reported->error});
    sample.mean[side] = reported->seconds;
  }
  return sample;
}

void ForkedPair::end() {
  on_both_sides([&](Side side) { workers_[side].reset(); });
  ahead_ = {};
  served_.clear();
}

void ForkedPairs::investigate(Job& job, const Mishap& mishap, const Turn& turn) {
  if (is_broken_by_priming(mishap.failed.side, job, mishap.calls, turn.seed, servers_)) {
    for (Job* each : turn.jobs) each->pauses = {};
    return;
  }
  if (is_broken_by(mishap.earlier, job, mishap.calls, turn.seed, servers_)) {
    for (Job* each : turn.jobs) each->needs_own_process = true;
    job.needs_own_process = true;
    return;
  }
  Failures failures;
  failures[mishap.failed.side] = mishap.failed.failure;
  investigate_failures(job, failures, mishap.calls, turn.seed, servers_);
}

}  // namespace kernel_gate
