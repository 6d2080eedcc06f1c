#include "gate/result/measurements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace kernel_gate {
namespace {

bool is_more_memory(const Sides<double>& bytes, double band_bytes) {
  constexpr double least_growth_bytes = 4 << 20U;
  return bytes.head - bytes.base > std::max(band_bytes, least_growth_bytes);
}

}  // namespace

std::string Configuration::key() const {
  return fmt::format("{}{} {}{} threads={} {}{}", workload, case_name ? "[" + *case_name + "]" : "", runtime,
                     is_of_suite() ? "" : fmt::format(" {} batch={}", dtype, batch_size), threads,
                     name_of(device), runner.empty() ? "" : " on=" + runner);
}

std::int64_t Readings::calls() const {
  std::int64_t total = 0;
  for (const Sample& sample : samples) total += sample.calls;
  return total;
}

std::int64_t Readings::consecutive_calls() const {
  return samples.empty() ? 0 : std::ranges::max(samples, {}, &Sample::calls).calls;
}

statistics::Evidence Readings::evidence() const {
  statistics::Evidence result{.confirm_from = confirm_from,
                              .enough_calls = calls() >= calls_wanted,
                              .comparisons = comparisons,
                              .pairs_wanted = pairs_wanted,
                              .mean = mean};
  for (const Sample& sample : samples) result.pairs.push_back({sample.mean.base, sample.mean.head});
  return result;
}

double cost_of_a_million(double seconds, std::int64_t batch_size, double price_an_hour) {
  return 1e6 / static_cast<double>(std::max<std::int64_t>(1, batch_size)) * seconds / 3600 * price_an_hour;
}

bool PeakMemory::has_higher_peak() const {
  return is_more_memory(bytes, band * bytes.base);
}

bool PeakMemory::keeps_more() const {
  return is_more_memory(kept_bytes, band * (bytes.base + kept_bytes.base));
}

bool Cost::is_much_worse() const {
  switch (kind) {
    case CostKind::first_calls:
      return seconds.head > 2 * seconds.base + 0.1;
    case CostKind::compilation:
      return seconds.head > 2 * seconds.base + 1;
    case CostKind::all_cores:
      break;
  }
  return seconds.head > 1.25 * seconds.base;
}

const AuditCheck* RowFacts::failed_check() const {
  const auto failed = std::ranges::find(audit, CheckResult::fail, &AuditCheck::result);
  return failed == audit.end() ? nullptr : &*failed;
}

bool RowFacts::uses_more_memory() const {
  return on_more_memory != Reaction::ignore && std::ranges::any_of(memory, &PeakMemory::has_grown);
}

bool RowFacts::lacks(Claim claim) const {
  return std::ranges::count(gaps, claim, &Gap::claim) > 0;
}

std::optional<double> RunnerUse::cost() const {
  return price_an_hour ? std::optional(*price_an_hour * held_seconds / 3600) : std::nullopt;
}

std::string Shard::name() const {
  return fmt::format("{}/{}", index, count);
}

std::optional<Shard> Shard::parse(const std::string& text) {
  Shard shard;
  char slash = 0;
  std::istringstream stream(text);
  const bool is_whole = stream >> shard.index >> slash >> shard.count && slash == '/' && !(stream >> slash);
  const bool fits = shard.index >= 1 && shard.index <= shard.count && shard.count <= most_shards;
  return is_whole && fits ? std::optional(shard) : std::nullopt;
}

void RunFacts::warn(const std::string& warning) {
  if (std::ranges::find(run_warnings, warning) == run_warnings.end()) run_warnings.push_back(warning);
}

bool RunFacts::measures_a_merge() const {
  const auto& [base, head] = revisions;
  const bool is_default = default_branch ? branch == default_branch : branch == "main" || branch == "master";
  return is_default && !pull_request && !head.dirty && !base.dirty && base.commit != head.commit;
}

std::vector<std::string> RunFacts::general_warnings() const {
  std::vector<std::string> found = run_warnings;
  for (const BackendProblem& problem : backend_problems) found.push_back(problem.message);
  return found;
}

}  // namespace kernel_gate
