#include "gate/workflows/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/plan/config_files.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/workflows/bisect_commits.hpp"
#include "gate/workflows/bisect_search.hpp"

namespace kernel_gate {
namespace {

const Row& worst_row(const Report& report) {
  return *std::ranges::max_element(report.rows, {}, [](const Row& row) {
    return std::pair(row.verdict == Verdict::slower, row.was_measured() && row.leading_metric()->estimate
                                                         ? row.leading_metric()->estimate->median
                                                         : -1);
  });
}

class Bisector {
 public:
  Bisector(Request request, const std::string& package, Executor& executor, Progress& progress)
      : request_(std::move(request)),
        executor_(executor),
        progress_(progress),
        repository_(Git::enclosing(request_.directory)) {
    request_.flags = rooted_flags(repository_, request_);
    if (request_.config_file) request_.config_file = request_.directory / *request_.config_file;
    if (!request_.config_file) request_.config_file = find_config_file(repository_.root());
    request_.directory = repository_.root();
    if (package.empty()) {
      lent_files_ = lendable_workloads(repository_, request_);
      bisection_.commits = list_commits(repository_, request_.flags.refs);
    } else {
      progress.stage("Listing the releases of " + package);
      bisection_.package = package;
      bisection_.commits = list_releases(package, repository_, request_);
      request_.flags.refs = {};
    }
  }

  Bisection run() {
    bisection_.range = {0, bisection_.commits.size() - 1};
    Request first = request_;
    first.flags.explain = request_.flags.explain.value_or(1);
    const Report whole = bisection_.report = measure(bisection_.range, first);
    const Row& row = worst_row(whole);
    bisection_.key = request_.filter = row.configuration.key();
    if (row.verdict == Verdict::slower && !row.leading_metric()->awaits_confirmation)
      metric_ = row.leading_metric()->name;
    bisection_.steps.push_back(step_from(bisection_.range, whole));
    if (!metric_) return std::move(bisection_);

    if (!row.configuration.is_of_suite())
      request_.flags.workloads = {{.path = {row.configuration.workload, "the slower row"}}};
    search_commits(bisection_, [this](Sides<std::size_t> commits, bool may_be_last) {
      return take_step(commits, may_be_last);
    });
    const auto shown = reports_.find({bisection_.range.base, bisection_.range.head});
    if (shown != reports_.end()) bisection_.report = std::move(shown->second);
    if (bisection_.package.empty()) describe_merge(bisection_.commits[bisection_.range.head], repository_);
    return std::move(bisection_);
  }

 private:
  Report measure(Sides<std::size_t> commits, Request request) {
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
    return carry_out(plan, executor_, stage);
  }

  BisectStep take_step(Sides<std::size_t> commits, bool may_be_last) {
    Request request = request_;
    if (!may_be_last) {
      request.flags.explain = 0;
      request.flags.scope.settings.outputs = request.flags.scope.settings.memory = Reaction::ignore;
    }
    try {
      Report report = measure(commits, request);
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
    if (row->status == Status::untouched) return {commits, Verdict::equivalent, Estimate{}, 0, row->message};
    const auto metric = std::ranges::find(row->metrics, metric_.value_or(MetricName::time), &Metric::name);
    if (metric == row->metrics.end() || !metric->estimate)
      return {.commits = commits, .verdict = row->verdict, .message = row->message};
    return {commits, metric->confirmed_verdict(), metric->estimate, metric->thresholds.band};
  }

  Request request_;
  Executor& executor_;
  Progress& progress_;
  Git repository_;
  std::vector<std::string> lent_files_;
  Bisection bisection_;
  std::optional<MetricName> metric_;
  std::map<std::pair<std::size_t, std::size_t>, Report> reports_;
};

}  // namespace

Bisection bisect(Request request, const std::string& package, Executor& executor, Progress& progress) {
  return Bisector(std::move(request), package, executor, progress).run();
}

}  // namespace kernel_gate
