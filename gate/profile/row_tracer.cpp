#include "gate/profile/row_tracer.hpp"

#include "gate/profile/roofline.hpp"
#include "gate/profile/slices.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/worker/confinement.hpp"

namespace kernel_gate {
namespace {

constexpr double block_seconds = 1e-3;
constexpr double warm_up_seconds = 0.03;
constexpr double untraced_seconds_on_gpu = 0.1;
constexpr std::int64_t most_untraced_calls_a_block = 1000;
constexpr std::int64_t most_traced_calls_a_block = 16;
constexpr std::int64_t enough_rounds = 16;
constexpr std::int64_t enough_calls = 100;
// What tracing adds to calls grows with the trace, which takes many times as long to write and to read.
constexpr double most_overhead_seconds = 0.03;

std::int64_t calls_a_block(double call_seconds, std::int64_t most) {
  return static_cast<std::int64_t>(std::clamp(block_seconds / call_seconds, 1.0, static_cast<double>(most)));
}

}  // namespace

RowTracer::Tally::Tally(const Job& job, const Workspace& workspace, Side side)
    : sources(workspace.snapshots[side], workspace.launchers[side].imports.roots,
              workspace.launchers[side].server.environment.at("TORCHINDUCTOR_CACHE_DIR"),
              workspace.launchers[side].server.sandbox.get()),
      attribution(job.cell.configuration, sources) {
  sources.add_packages(workspace.differing_modules[side]);
}

RowTracer::RowTracer(const Job& job, const Workspace& workspace, Servers& servers, TraceOptions options)
    : job_(job),
      servers_(servers),
      options_(std::move(options)),
      cell_(job.cell),
      is_on_gpu_(cell_.configuration.device == Device::cuda),
      random_(options_.seed) {
  cell_.settings.timeout = options_.step_limit;
  for (const Side side : options_.sides) tallies_[side].emplace(job, workspace, side);
}

void RowTracer::on_each_side(const std::function<void(Side)>& action) const {
  on_both_sides([&](Side side) {
    if (tallies_[side]) action(side);
  });
}

void RowTracer::start(Side side) {
  workers_[side].reset();
  workers_[side] = servers_.fork_worker(side, job_.file_run(side), options_.seed);
  ForkedWorker& worker = *workers_[side];
  worker.pin(allowed_cores());
  worker.load(job_.path[side], cell_, options_.seed);
  worker.make_inputs(cell_);
  worker.prepare_timing(job_.preparation);
}

void RowTracer::start_trace(Side side) {
  traits_[side] = kernel_gate::start_trace(*workers_[side], tallies_[side]->sources.traced_paths());
  if (traits_[side].hides_lines)
    trace_block(*workers_[side],
                {.clock = job_.host_clock(), .warm_calls = 1, .kind = trace::CallKind::reference});
}

double RowTracer::warm_up() {
  double call_seconds = 0;
  for (const Side side : options_.sides) {
    const auto timed_call = [&] { return workers_[side]->time_block(job_.host_clock(), 1).seconds; };
    timed_call();
    workers_[side]->called_once();
    const Stopwatch warming;
    double shortest = timed_call();
    while (warming.seconds() < warm_up_seconds) shortest = std::min(shortest, timed_call());
    workers_[side]->warmed_up();
    call_seconds = std::max(call_seconds, shortest);
  }
  return call_seconds;
}

double RowTracer::time_untraced(Side side, double call_seconds) {
  const std::int64_t calls = calls_a_block(call_seconds, most_untraced_calls_a_block);
  const Block block = workers_[side]->time_block(job_.host_clock(), calls);
  const double seconds = block.waits_for_itself ? block.wall_seconds : block.seconds;
  tallies_[side]->attribution.cost().add_untraced(seconds, calls);
  return seconds / static_cast<double>(calls);
}

void RowTracer::trace_in_turns(double call_seconds) {
  TracedBlock block{.clock = job_.host_clock(),
                    .calls = calls_a_block(call_seconds, most_traced_calls_a_block),
                    .warm_calls = 1,
                    .cold_l2 = options_.cold_l2};
  std::vector<Side> order = options_.sides;
  Sides<double> overhead;
  const Stopwatch tracing;
  for (std::int64_t round = 0; round < enough_rounds || round * block.calls < enough_calls; ++round) {
    std::ranges::shuffle(order, random_);
    Sides<double> untraced{call_seconds, call_seconds};
    for (const Side side : is_on_gpu_ ? std::vector<Side>{} : order)
      untraced[side] = time_untraced(side, call_seconds);
    TracedBlock lines_only = block;
    lines_only.kind = trace::CallKind::lines_only;
    for (const Side side : order) {
      if (traits_[side].can_omit_ops) trace_block(*workers_[side], lines_only);
    }
    for (const Side side : order)
      overhead[side] +=
          trace_block(*workers_[side], block) - untraced[side] * static_cast<double>(block.calls);
    if (tracing.seconds() > options_.seconds ||
        std::max(overhead.base, overhead.head) > most_overhead_seconds)
      break;
    if (block.calls == 1) block.warm_calls = 0;
  }
}

void RowTracer::trace() {
  options_.seed = random_();
  on_each_side([&](Side side) {
    start(side);
    if (!is_on_gpu_) start_trace(side);
  });
  std::optional<Confinement> confinement(std::in_place, workers_, cell_.configuration);
  const double call_seconds = warm_up();
  if (is_on_gpu_) {
    // CUPTI slows every launch from the moment that it starts.
    for (const Stopwatch timing; timing.seconds() < untraced_seconds_on_gpu;) {
      for (const Side side : options_.sides) time_untraced(side, call_seconds);
    }
    on_each_side([&](Side side) { start_trace(side); });
  }
  trace_in_turns(call_seconds);
  confinement.reset();
  on_each_side([&](Side side) {
    Recording recording = stop_trace(*workers_[side]);
    tallies_[side]->attribution.add(recording);
    if (side == Side::head) latest_ = std::move(recording);
  });
}

Breakdown RowTracer::breakdown(Side side) const {
  std::vector<const TracingCost*> all;
  for (const Side traced : options_.sides) {
    // On a GPU, tracing costs the host as much as the call does, so a figure from the other side is too
    // rough.
    if (traced == side || !is_on_gpu_) all.push_back(&tallies_[traced]->attribution.cost());
  }
  return tallies_[side]->attribution.finish(TracingCost::fit(all));
}

std::vector<TraceSlice> RowTracer::slices() {
  return slices_of(latest_, tallies_.head->sources);
}

std::optional<Peaks> RowTracer::find_peaks(KnownPeaks& known) {
  const Configuration& row = cell_.configuration;
  const std::set<std::string> dtypes = arithmetic_dtypes(breakdown(Side::head));
  std::optional<Peaks>& peaks = known[{row.threads, dtypes, is_on_gpu_ ? row.workload : ""}];
  if (peaks) return peaks;
  workers_.base.reset();
  try {
    const Confinement confinement(workers_, row);
    return peaks = measure_peaks(*workers_.head, dtypes);
  } catch (const WorkerFailed&) {
    return std::nullopt;
  }
}

std::vector<Counters> RowTracer::read_counters(std::size_t most_kernels) {
  start(Side::head);
  workers_.head->time_block(job_.host_clock(), 2);
  return kernel_gate::read_counters(*workers_.head, most_kernels);
}

}  // namespace kernel_gate
