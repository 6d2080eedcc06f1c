#include "gate/measure/side_costs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gate/measure/forked_pairs.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate {
namespace {

// More would overrun a container's share of a large machine.
constexpr int most_cores = 8;
constexpr double affordable_seconds = 2;
// A first pair below this ends the matter. Else all but a few must be beyond the cost's band: on a
// loaded machine, threads make any one pair a toss-up.
constexpr double least_suspect_ratio = 1.15;
constexpr std::size_t pairs_for_a_suspect = 10;
constexpr std::size_t most_pairs_within_band = 2;

bool has_passed(const Job& job) {
  return !job.is_invoked() && std::ranges::all_of(job.row.metrics, [](const Readings& metric) {
    const statistics::Assessment assessment = metric.assess();
    return metric.pairs_wanted > 0 && assessment.finding != statistics::Finding::slower &&
           assessment.next == statistics::NextStep::stop;
  });
}

Cost time_on_all_cores(Job& job, ForkedPair& processes) {
  RowPair pair{.job = &job,
               .measurements = {{MetricName::time, PairSampler(job.host_clock(), affordable_seconds, {0})}}};
  processes.measure(pair);
  if (job.needs_own_process) processes.end();
  return {CostKind::all_cores, pair.measurements.front().sample.mean};
}

/// Pairs that start together hold each other up. That adds to both sides' times, and not to the least of
/// them, which comes from a pair that started alone.
Cost cost_of_first_calls(const Job& job) {
  const auto& [base, head] = job.start_seconds;
  std::vector<double> extra;
  std::ranges::transform(head, base, std::back_inserter(extra), std::minus<>());
  const double least = std::ranges::min(base);
  return {CostKind::first_calls,
          {least, std::clamp(least + statistics::median(extra), 0.0, std::ranges::min(head))}};
}

double ratio_of(const Cost& cost) {
  return cost.seconds.head / cost.seconds.base;
}

bool wants_pair(const std::vector<Cost>& costs) {
  return costs.size() < pairs_for_a_suspect && ratio_of(costs.front()) > least_suspect_ratio &&
         std::cmp_less_equal(std::ssize(costs) - std::ranges::count_if(costs, &Cost::is_much_worse),
                             most_pairs_within_band);
}

/// One fresh pair serves all the rows that are still suspect, since it may have to run a whole suite.
void measure_all_cores(JobGroup group, Random& random, Servers& servers, Progress& progress) {
  // Servers with so many threads would have to be primed anew, which pays only if there is a second pair.
  PairOptions options{.all_cores = std::max(group.front()->cell.configuration.threads,
                                            std::min(count_physical_cores(), most_cores)),
                      .may_be_primed = false};
  std::map<const Job*, std::vector<Cost>> costs_of;
  const auto settles = [&](Job* job, ForkedPair& processes) {
    progress.update("on all cores: " + job->cell.configuration.key());
    std::vector<Cost>& costs = costs_of[job];
    try {
      costs.push_back(time_on_all_cores(*job, processes));
    } catch (const WorkerFailed& failed) {
      processes.end();
      if (failed.side == Side::base) return true;  // It insists on its row's threads.
      job->row.gaps.push_back(
          {Claim::same_work, fmt::format("With {} threads, head fails where base does not: {}.",
                                         options.all_cores, failed.failure.cause)});
      return true;
    }
    if (wants_pair(costs)) return false;
    std::ranges::sort(costs, {}, ratio_of);
    job->row.costs.push_back(costs.at(std::min(most_pairs_within_band, costs.size() - 1)));
    return true;
  };
  while (!group.empty()) {
    ForkedPair processes(servers, static_cast<std::uint32_t>(random()), options);
    JobGroup suspects;
    for (Job* job : group) {
      if (!settles(job, processes)) suspects.push_back(job);
    }
    group = std::move(suspects);
    options.may_be_primed = true;
  }
}

}  // namespace

void measure_side_costs(Roster& roster, std::uint32_t seed, Servers& servers, Progress& progress) {
  Random random(seed);
  for (JobGroup group : roster.groups()) {
    std::erase_if(group, [](const Job* job) { return !has_passed(*job); });
    for (Job* job : group) job->row.costs.push_back(cost_of_first_calls(*job));
    if (!group.empty() && !group.front()->is_on_gpu()) measure_all_cores(group, random, servers, progress);
  }
}

}  // namespace kernel_gate
