#include "gate/dashboard/intake.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "gate/dashboard/access.hpp"
#include "gate/judge/judge.hpp"
#include "gate/result/report_json.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/backend.hpp"
#include "gate/system/text.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/summary.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate::dashboard {
namespace {

constexpr std::size_t longest_key = 2000;
constexpr std::size_t longest_title = 200;
constexpr std::string_view hexadecimal_digits = "0123456789abcdefABCDEF";

void require(bool holds, std::string_view problem) {
  if (!holds) throw UsageError(fmt::format("The upload is not a kernel-gate result: {}.", problem));
}

bool is_commit(const std::string& text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of(hexadecimal_digits) == std::string::npos;
}

store::Repository repository_of(const Report& report, const std::string& usual_name) {
  store::Repository repository{.name = report.repository.value_or(usual_name),
                               .default_branch = report.default_branch.value_or("")};
  require_name("The result's repository", repository.name);
  if (report.default_branch) require_name("The result's default_branch", *report.default_branch);
  if (const std::string url = report.repository_url.value_or("");
      !origin_of(url).empty() && url.size() < longest_key)
    repository.url = url;
  return repository;
}

store::Run summary_of(const Report& report) {
  require(is_uuid(report.id), "id is not a UUID");
  const auto time = parse_time(report.started_at);
  require(time >= 0, "started_at is not a time, such as 2026-03-01T12:00:00Z");
  if (report.branch) require_name("The result's branch", *report.branch, longest_key);
  store::Run run;
  run.position.time = std::min(*time, current_time());  // A wrong clock must not keep a run on top.
  run.id = report.id;
  run.branch = report.branch;
  run.pull_request = report.pull_request;
  for (const Side side : both_sides) {
    run.commits[side] = report.revisions[side].commit;
    require(is_commit(run.commits[side]), fmt::format("{}.commit is not a whole hash", name_of(side)));
  }
  run.is_dirty = report.revisions.head.dirty;
  run.is_merge = report.measures_a_merge();
  run.outcome = report.outcome;
  run.headline = headline_word(report);
  run.counts = headline_counts(report);
  run.job = shortened(report.job ? report.job->title : "", longest_title);
  for (const Row& row : report.rows) {
    if (row.leading_metric() != nullptr && row.leading_metric()->estimate)
      run.worst_change = std::max(run.worst_change, std::optional(row.leading_metric()->estimate->median));
  }
  return run;
}

/// Publishing a result changes its warnings, but none of this.
std::string evidence_of(const Report& report) {
  std::string evidence = report.started_at + report.revisions.base.commit + report.revisions.head.commit;
  for (const Row& row : report.rows) {
    evidence += row.configuration.key();
    for (const Metric& metric : row.metrics) {
      for (const Sample& sample : metric.samples)
        evidence += fmt::format(" {:a} {:a}", sample.mean.base, sample.mean.head);
    }
  }
  return digest_of(evidence);
}

void add_entries(const Row& row, store::NewRun& run) {
  const auto host = static_cast<store::Id>(row.part.value_or(0));
  if (row.status == Status::untouched || !row.is_timed) {
    for (const MetricName name : {MetricName::time, MetricName::device_time})
      run.entries.push_back({{.configuration = row.configuration, .metric = name}, {.runner = host}});
  }
  for (const Metric& metric : row.metrics) {
    if (!metric.estimate || row.status != Status::measured) continue;
    store::NewRun::Entry& entry = run.entries.emplace_back();
    entry.series = {.configuration = row.configuration, .metric = metric.name};
    entry.measurement = {.runner = host,
                         .verdict = metric.confirmed_verdict(),
                         .seconds = metric.estimate->mean,
                         .change = *metric.evidence().posterior(),
                         .low = metric.estimate->low,
                         .high = metric.estimate->high,
                         .band = metric.thresholds.band};
  }
}

/// On a GPU, the host's time would say little about the GPU.
std::optional<double> noise_on(store::Id host, const store::NewRun& run) {
  std::vector<double> spreads;
  for (const auto& [series, one] : run.entries) {
    const bool is_main =
        series.configuration.device != Device::cuda || series.metric == MetricName::device_time;
    if (one.runner == host && one.verdict != Verdict::skipped && is_main)
      spreads.push_back(one.change.scale * std::sqrt(one.change.degrees_of_freedom + 1));
  }
  return spreads.empty() ? std::nullopt : std::optional(statistics::median(spreads));
}

void add_host(const Machine& machine, store::NewRun& run) {
  require_name("The result's machine",
               fmt::format("{} {} {}", machine.cpu, machine.gpu.value_or(""), fmt::join(machine.labels, ",")),
               longest_key);
  run.hosts.push_back({machine, noise_on(static_cast<store::Id>(run.hosts.size()), run)});
}

}  // namespace

store::NewRun take_in(std::string_view document, const std::string& usual_repository) {
  if (document.starts_with(byte_order_mark)) document.remove_prefix(byte_order_mark.size());
  Report report = judge(read_report_json(document, "The upload"));
  store::NewRun run;
  run.repository = repository_of(report, usual_repository);
  run.run = summary_of(report);
  run.evidence = evidence_of(report);
  run.document = document;
  std::set<std::string> keys;
  for (const Row& row : report.rows) {
    const std::string key = row.configuration.key();
    require(key.size() <= longest_key, "a row's key is longer than 2,000 bytes");
    require(keys.insert(key).second, "it has two rows for " + shortened(key, longest_title));
    require(row.part.value_or(0) < std::max<std::size_t>(1, report.parts.size()),
            "a row's part is not in parts");
    add_entries(row, run);
  }
  for (const Part& part : report.parts) add_host(part.machine, run);
  if (report.parts.empty()) add_host(report.machine, run);
  return run;
}

std::pair<std::string, store::StoredJob> take_in_job(std::string_view document) {
  const Optimization job = read_job_json(document, "The upload", judge);
  const auto time = parse_time(job.started_at);
  if (!is_uuid(job.id) || !(time >= 0))
    throw UsageError("A job's id must be a UUID, and its started_at a time.");
  require_name("The job's repository", job.repository);
  return {job.repository,
          {.position = {std::min(*time, current_time())},
           .id = job.id,
           .revision = job.revision,
           .state = job.state,
           .file = shortened(job.file, longest_title),
           .proposer = shortened(trim(job.proposer + " " + job.model), longest_title),
           .candidates = std::ssize(job.candidates),
           .speedup = job.winner ? std::optional(job.winner->speedup.median) : std::nullopt}};
}

}  // namespace kernel_gate::dashboard
