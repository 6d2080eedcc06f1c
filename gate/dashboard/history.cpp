#include "gate/dashboard/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/system/text.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate::dashboard {

History Historian::read(const store::Series& series, const store::Page& page) {
  std::vector<store::Measurement> merges = call_.store.list_measurements(series.id, true, page);
  std::map<store::Id, std::string> names;
  for (const store::Measurement& merge : merges) {
    if (!names.contains(merge.runner)) names[merge.runner] = hardware(series, merge.runner);
  }
  History history{.series = series, .next = cursor_after(merges, page)};
  history.chains = chain_merges(std::move(merges), names);
  return history;
}

const store::Runner& Historian::runner(store::Id id) {
  if (!runners_.contains(id)) {
    for (const store::Runner& known : call_.store.list_runners()) runners_.try_emplace(known.id, known);
  }
  return runners_.at(id);
}

std::string Historian::hardware(const store::Series& series, store::Id runner_id) {
  const Machine& machine = runner(runner_id).machine;
  return series.configuration.device == Device::cuda ? machine.gpu.value_or(machine.cpu) : machine.cpu;
}

std::optional<double> Historian::cost(const store::Series& series, const store::Measurement& measurement) {
  const auto price = runner(measurement.runner).price_an_hour;
  if (!price || series.metric != MetricName::time || measurement.verdict == Verdict::skipped ||
      !call_.viewer.token || series.configuration.is_of_suite())
    return std::nullopt;
  return cost_of_a_million(measurement.seconds.head, series.configuration.batch_size, *price);
}

const store::Measurement* latest_in(const Chain& chain) {
  const auto found = std::find_if(chain.links.rbegin(), chain.links.rend(),
                                  [](const Link& link) { return link.merge.verdict != Verdict::skipped; });
  return found == chain.links.rend() ? nullptr : &found->merge;
}

std::string confirming_command(const store::Series& series, const Sides<std::string>& ends) {
  const Configuration& row = series.configuration;
  if (row.is_of_suite()) {
    return fmt::format("kernel-gate run --base {} --head {} --filter={}", ends.base.substr(0, 12),
                       ends.head.substr(0, 12), shell_word(row.key()));
  }
  return fmt::format(
      "kernel-gate run --base {} --head {} --workload={} --runtimes={} --dtypes={} --batch-sizes={} "
      "--threads={} --device={}{}",
      ends.base.substr(0, 12), ends.head.substr(0, 12), shell_word(row.workload), shell_word(row.runtime),
      shell_word(row.dtype), row.batch_size, row.threads, name_of(row.device),
      row.case_name ? " --filter=" + shell_word(row.key()) : "");
}

std::vector<UsedRunner> used_runners(const Call& call) {
  std::vector<store::Id> repositories;
  for (const store::Repository& repository : call.repositories()) {
    if (call.viewer.owns(repository)) repositories.push_back(repository.id);
  }
  const auto uses = call.store.runner_uses(repositories);
  std::vector<UsedRunner> used;
  for (const store::Runner& runner : call.store.list_runners()) {
    const auto found = uses.find(runner.id);
    if (found == uses.end()) continue;
    const auto& [runs, latest, noises] = found->second;
    used.push_back(
        {runner, runs, latest, noises.empty() ? std::nullopt : std::optional(statistics::median(noises))});
  }
  return used;
}

}  // namespace kernel_gate::dashboard
