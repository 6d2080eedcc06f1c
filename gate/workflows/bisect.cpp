#include "gate/workflows/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/plan/config_files.hpp"
#include "gate/plan/lent_workloads.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/environment.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/scratch.hpp"
#include "gate/workflows/bisect_commits.hpp"
#include "gate/workflows/bisect_search.hpp"
#include "gate/workflows/resumable_executor.hpp"

namespace kernel_gate {
namespace {

const Row& worst_row(const Report& report) {
  return *std::ranges::max_element(report.rows, {}, [](const Row& row) {
    return std::pair(row.verdict == Verdict::slower, row.was_measured() && row.leading_metric()->estimate
                                                         ? row.leading_metric()->estimate->median
                                                         : -1);
  });
}

/// The least evidence that tells a fast commit from one with the slowdown of `whole`. The last comparison
/// tests the answer in full.
void ask_only_for_the_choice(SettingsLayer& settings, const Metric& whole) {
  constexpr double share_of_change = 0.25;
  constexpr double never = 1e6;
  const double band = std::max(whole.thresholds.band, share_of_change * whole.estimate->median);
  settings.outputs = settings.memory = Reaction::ignore;
  settings.metrics = {whole.name};
  (whole.name == MetricName::time ? settings.time : settings.device_time) = {.band = band,
                                                                             .block_above = never};
  // Else it may lie in rare stalls, or in some processes only.
  const auto showing = std::ranges::count_if(whole.samples, [&](const Sample& pair) {
    return pair.mean.head > (1 + band) * pair.mean.base && 2 * pair.calls < whole.consecutive_calls();
  });
  if (3 * showing < 2 * std::ssize(whole.samples)) return;
  settings.min_pairs = statistics::pairs_for_verdict;
  settings.long_run = 0;
}

class Bisector {
 public:
  Bisector(Request request, const std::string& package, Executor& executor, Progress& progress)
      : request_(std::move(request)), progress_(progress), repository_(Git::enclosing(request_.directory)) {
    request_.flags = rooted_flags(repository_, request_);
    if (request_.config_file) request_.config_file = request_.directory / *request_.config_file;
    if (!request_.config_file) request_.config_file = find_config_file(repository_.root());
    request_.directory = repository_.root();
    if (package.empty()) {
      lent_files_ = lendable_workloads(repository_, load_head_config(repository_, request_, std::nullopt),
                                       request_.flags);
      bisection_.commits = list_commits(repository_, request_.flags.refs);
    } else {
      progress.stage("Listing the releases of " + package);
      bisection_.package = package;
      bisection_.commits = list_releases(package, repository_, request_);
      request_.flags.refs = {};
    }
    const std::vector<std::string> inputs =
        package.empty()
            ? lent_files_
            : repository_.list({"ls-files", "-z", "--modified", "--others", "--exclude-standard"});
    executor_.emplace(executor, cache_directory().value_or(scratch_.path()) / "bisections",
                      hash_files(repository_.root(), inputs) +
                          (package.empty() ? "" : repository_.run({"diff", "--cached", "--raw"})));
  }

  Bisection run() {
    try {
      search();
    } catch (const Interrupted&) {
      if (!bisection_.steps.empty())
        progress_.announce("The steps so far are kept. Run the same command to go on.");
      throw;
    }
    executor_->forget();
    return std::move(bisection_);
  }

 private:
  void search() {
    bisection_.range = {0, bisection_.commits.size() - 1};
    Request first = request_;
    first.flags.explain = request_.flags.explain.value_or(1);
    const Report whole = bisection_.report = measure(bisection_.range, first, true);
    const Row& row = worst_row(whole);
    bisection_.key = request_.filter = row.configuration.key();
    if (row.verdict == Verdict::slower && !row.leading_metric()->awaits_confirmation)
      metric_ = *row.leading_metric();
    bisection_.steps.push_back(step_from(bisection_.range, whole));
    bisection_.steps.back().left = bisection_.range;
    if (!metric_) return;
    announce(bisection_.steps.back());

    if (!row.configuration.is_of_suite())
      request_.flags.workloads = {{.path = {row.configuration.workload, "the slower row"}}};
    search_commits(bisection_, std::bind_front(&Bisector::take_step, this),
                   std::bind_front(&Bisector::announce, this));
    const auto shown = reports_.find({bisection_.range.base, bisection_.range.head});
    if (shown != reports_.end()) bisection_.report = std::move(shown->second);
    if (bisection_.package.empty()) describe_merge(bisection_.commits[bisection_.range.head], repository_);
  }

  void announce(const BisectStep& step) const {
    const auto [first, last] = step.left;
    progress_.announce(fmt::format(
        "{}{}; {} left, in {}..{}",
        step.estimate ? fmt::format("{}, {}", name_of(step.verdict), format_change(step.estimate->median))
                      : "skipped",
        executor_->has_recalled() ? " (measured earlier)" : "",
        format_count(last - first, bisection_.package.empty() ? "commit" : "release"),
        bisection_.name_at(first), bisection_.name_at(last)));
  }

  Report measure(Sides<std::size_t> commits, Request request, bool may_be_last) {
    for (const Side side : both_sides) {
      const std::string& name = bisection_.commits[commits[side]].hash;
      if (bisection_.package.empty()) {
        request.flags.refs[side]->value = name;
      } else {
        request.packages[side] = {fmt::format("{}=={}", bisection_.package, name)};
      }
    }
    Stage stage(progress_, fmt::format("Step {}: {} against {}", bisection_.steps.size() + 1,
                                       bisection_.name_at(commits.head), bisection_.name_at(commits.base)));
    Plan plan = plan_change(request);
    plan.task.lent_files = lent_files_;
    plan.task.timing->measures_side_costs = false;
    plan.task.timing->spares_unreached = !may_be_last && !plan.task.matrix.times_all();
    return carry_out(plan, *executor_, stage);
  }

  BisectStep take_step(Sides<std::size_t> commits, bool may_be_last) {
    Request request = request_;
    if (!may_be_last) {
      request.flags.explain = 0;
      ask_only_for_the_choice(request.flags.scope.settings, *metric_);
    }
    try {
      Report report = measure(commits, request, may_be_last);
      BisectStep step = step_from(commits, report);
      if (may_be_last) reports_[{commits.base, commits.head}] = std::move(report);
      return step;
    } catch (const UsageError& error) {
      return {.commits = commits, .message = error.what()};  // The set-up worked for the two ends.
    }
  }

  [[nodiscard]] BisectStep step_from(Sides<std::size_t> commits, const Report& report) const {
    const auto row = std::ranges::find(report.rows, bisection_.key,
                                       [](const Row& one) { return one.configuration.key(); });
    if (row == report.rows.end()) return {.commits = commits, .message = "It has no such row."};
    if (row->status == Status::untouched || !row->is_timed)
      return {commits, Verdict::equivalent, Estimate{}, 0, row->message};
    const auto metric =
        std::ranges::find(row->metrics, metric_ ? metric_->name : MetricName::time, &Metric::name);
    if (metric == row->metrics.end() || !metric->estimate)
      return {.commits = commits, .verdict = row->verdict, .message = row->message};
    return {commits, metric->confirmed_verdict(), metric->estimate, metric->thresholds.band};
  }

  Request request_;
  Scratch scratch_;
  std::optional<ResumableExecutor> executor_;
  Progress& progress_;
  Git repository_;
  std::vector<std::string> lent_files_;
  Bisection bisection_;
  std::optional<Metric> metric_;  ///< The one that is followed, as the first step found it.
  std::map<std::pair<std::size_t, std::size_t>, Report> reports_;
};

}  // namespace

Bisection bisect(Request request, const std::string& package, Executor& executor, Progress& progress) {
  return Bisector(std::move(request), package, executor, progress).run();
}

}  // namespace kernel_gate
