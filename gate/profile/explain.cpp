#include "gate/profile/explain.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gate/judge/judge.hpp"
#include "gate/profile/accounting.hpp"
#include "gate/profile/roofline.hpp"
#include "gate/profile/row_tracer.hpp"
#include "gate/profile/suggestions.hpp"
#include "gate/profile/undo_trials.hpp"
#include "gate/result/units.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr double seconds_of_calls_a_pair = 0.35;
constexpr double usual_seconds = 1.8;
constexpr double most_seconds = 6;
constexpr double seconds_for_trials = 40;
constexpr int usual_pairs = 4;
constexpr int most_pairs = 12;
constexpr double clear_change = 0.1;
constexpr double most_misfit = 0.25;
constexpr double least_step_limit_seconds = 10;
constexpr double least_seconds_for_all_rows = 30;
constexpr double least_share_of_suspect = 0.2;

double added_seconds(const Metric& metric) {
  return metric.estimate ? metric.estimate->mean.head - metric.estimate->mean.base : 0;
}

/// More work on the GPU also makes the host wait longer, so the host leads only if the GPU does not account
/// for it.
const Metric& metric_to_explain(const Row& row) {
  const Metric& first = row.metrics.front();
  const Metric& last = row.metrics.back();
  if (first.verdict != Verdict::slower) return last;
  return last.verdict != Verdict::slower || 2 * added_seconds(first) >= added_seconds(last) ? first : last;
}

std::vector<std::size_t> slower_rows_by_urgency(const Report& report) {
  std::vector<std::size_t> slower;
  for (std::size_t index = 0; index < report.rows.size(); ++index) {
    if (report.rows[index].verdict == Verdict::slower) slower.push_back(index);
  }
  std::ranges::stable_sort(slower, std::greater(), [&](std::size_t index) {
    const Metric& metric = *report.rows[index].leading_metric();
    return std::pair(metric.blocking, metric.estimate->median);
  });
  std::map<std::string, int> seen;
  std::map<std::size_t, int> worse_in_workload;
  for (const std::size_t index : slower)
    worse_in_workload[index] = seen[report.rows[index].configuration.workload]++;
  std::ranges::stable_sort(slower, {}, [&](std::size_t index) {
    return std::pair(!report.rows[index].has_regression(), worse_in_workload.at(index));
  });
  return slower;
}

/// A shared machine's speed drifts, so profiles are brought to the speed at which the row was judged. Both
/// sides get one factor, which leaves what the profiles say about the change as it is.
double speed_factor(const Sides<double>& profiled, const Sides<double>& judged) {
  constexpr double most_drift = 2;
  if (profiled.base <= 0 || profiled.head <= 0) return 1;
  const bool shows_slowdown =
      2 * std::log(profiled.head / profiled.base) > std::log(judged.head / judged.base);
  const double factor = shows_slowdown ? (judged.base + judged.head) / (profiled.base + profiled.head)
                                       : judged.base / profiled.base;
  return std::clamp(factor, 1 / most_drift, most_drift);
}

Peaks slowed(Peaks peaks, double factor) {
  for (auto& [dtype, rate] : peaks.operations_a_second) rate /= factor;
  for (Peaks::Bandwidth& bandwidth : peaks.bandwidths) bandwidth.bytes_a_second /= factor;
  peaks.launch_seconds *= factor;
  return peaks;
}

std::set<std::size_t> suspects_in(const Breakdown& head, const Explanation& explanation, double added) {
  std::set<std::size_t> suspects;
  for (const OpChange& change : explanation.ops) {
    if (change.added_seconds() < least_share_of_suspect * added) break;
    const Op& op = change.op();
    for (std::size_t index = 0; index < head.sites.size(); ++index) {
      const Op& site = head.sites[index].op;
      if (site.name == op.name && site.within == op.within && site.source.place() == op.source.place())
        suspects.insert(index);
    }
  }
  return suspects;
}

double seconds_of(const Breakdown& breakdown, MetricName metric) {
  return metric == MetricName::device_time ? breakdown.device.value().busy_seconds : breakdown.seconds;
}

/// A small change needs more calls to stand out from the noise of all the other ops.
Sides<Breakdown> trace_until_clear(RowTracer& tracer, const Metric& metric) {
  const Stopwatch tracing;
  for (int pairs = 1;; ++pairs) {
    tracer.trace();
    const double next_end = tracing.seconds() * (pairs + 1) / pairs;
    if (pairs < usual_pairs && next_end < usual_seconds) continue;
    Sides<Breakdown> breakdowns{tracer.breakdown(Side::base), tracer.breakdown(Side::head)};
    const double shown =
        seconds_of(breakdowns.head, metric.name) / seconds_of(breakdowns.base, metric.name) - 1;
    const bool is_clear = metric.estimate->median >= clear_change || metric.name == MetricName::device_time;
    if ((is_clear && std::abs(shown / metric.estimate->median - 1) < most_misfit) || pairs == most_pairs ||
        next_end > most_seconds)
      return breakdowns;
  }
}

class Explainer {
 public:
  Explainer(const Workspace& workspace, Servers& servers, std::uint32_t seed)
      : workspace_(workspace), servers_(servers), seed_(seed) {}

  Explanation explain(const Job& job, const Row& row) {
    const Stopwatch explaining;
    const Metric& metric = metric_to_explain(row);
    Explanation explanation{.metric = metric.name};
    try {
      if (job.is_invoked()) throw std::runtime_error("The gate cannot look into an executable");
      fill(explanation, job, row, metric, row.sampling_seconds / static_cast<double>(metric.samples.size()));
    } catch (const std::exception& error) {
      explanation = {.problem = replace_all(error.what(), "`timeout`", "the profiler's limit"),
                     .metric = metric.name};
    }
    explanation.seconds_taken = explaining.seconds();
    return explanation;
  }

 private:
  void fill(Explanation& explanation, const Job& job, const Row& row, const Metric& metric,
            double seconds_a_pair) {
    Cell cell = job.cell;
    RowSettings& settings = cell.settings;
    settings.timeout = std::min(settings.timeout, std::max(least_step_limit_seconds, 5 * seconds_a_pair));
    RowTracer tracer(job, workspace_, servers_,
                     {.sides = {Side::base, Side::head},
                      .seconds = seconds_of_calls_a_pair,
                      .step_limit = settings.timeout,
                      .cold_l2 = metric.name == MetricName::device_time && settings.cold_l2,
                      .seed = seed_++});
    Sides<Breakdown> breakdowns = trace_until_clear(tracer, metric);
    const std::optional<Peaks> peaks = tracer.find_peaks(known_peaks_);
    for (const Side side : both_sides) explanation.measured[side] = seconds_of(breakdowns[side], metric.name);
    const double factor = speed_factor(explanation.measured, metric.estimate->mean);
    for (const Side side : both_sides) explanation.measured[side] *= factor;
    if (peaks) explanation.peaks = slowed(*peaks, factor);
    Breakdown by_line = group_by_line(breakdowns.head);
    if (peaks) place_under_roofline(by_line, *peaks);
    Edits edits({&tracer.sources(Side::base), &tracer.sources(Side::head)}, workspace_.changes.renames);
    Slowdown slowdown{metric.name, added_seconds(metric), factor,
                      peaks,       row.kernel_changes,    compare_files(edits, tracer, job)};
    tracer.end();
    settings.timeout = std::min(job.cell.settings.timeout, std::max(settings.timeout, seconds_for_trials));
    UndoTrials trials(job, cell, metric, workspace_.snapshots.head.root, servers_, seconds_for_trials);
    if (stands_out_in_one_pair(metric))
      slowdown.try_undoing = [&](const EditSet& undone) { return trials.run(undo_edits(edits, undone)); };
    account_for(slowdown, std::move(breakdowns), edits, explanation);
    explanation.suggestions =
        suggest_fixes(by_line, peaks, suspects_in(by_line, explanation, added_seconds(metric)));
  }

  /// Those that the row may depend on. Gives whether the sides differ in nothing else that could matter to
  /// it.
  bool compare_files(Edits& edits, RowTracer& tracer, const Job& job) const {
    const std::set<std::string>& changed = workspace_.changes.files;
    bool has_all = workspace_.packages.empty() && workspace_.shares_interpreter();
    if (job.base_copy != BaseCopy::own) edits.leave_out(job.path.head);
    for (const Side side : both_sides) {
      for (const std::string& file : tracer.sources(side).files_seen()) edits.file(side, file);
    }
    for (const std::string& file : changed) {
      if (job.used_files.contains(file) || is_native_source(file)) {
        edits.file(workspace_.snapshots.head.has(file) ? Side::head : Side::base, file);
      } else if (workspace_.has_build()) {
        has_all = false;
      }
    }
    return has_all;
  }

  const Workspace& workspace_;
  Servers& servers_;
  std::uint32_t seed_;
  KnownPeaks known_peaks_;
};

}  // namespace

void explain_slowdowns(Measurements& run, std::size_t most_explained, const Roster& roster,
                       const Workspace& workspace, Servers& servers, Progress& progress) {
  const Report report = judge({run});
  const std::vector<std::size_t> slower = slower_rows_by_urgency(report);
  if (slower.empty() || most_explained == 0) return;
  progress.stage("Profiling what got slower");
  Explainer explainer(workspace, servers, report.seed);
  const double allowed_seconds = std::max(least_seconds_for_all_rows, report.duration_seconds / 2);
  const Stopwatch explaining;
  std::size_t done = 0;
  for (; done < std::min(most_explained, slower.size()) && explaining.seconds() < allowed_seconds; ++done) {
    const Row& row = report.rows[slower[done]];
    progress.update(row.configuration.key());
    run.rows[slower[done]].explanation = explainer.explain(roster.jobs.at(slower[done]), row);
  }
  if (done == slower.size()) return;
  run.notes.push_back(
      fmt::format("Only the worst {} of {} {} profiled{}.", done, format_count(slower.size(), "slower row"),
                  done == 1 ? "was" : "were",
                  done == most_explained ? "; `explain` sets how many" : ", for lack of time"));
}

}  // namespace kernel_gate
