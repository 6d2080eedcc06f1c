#include "gate/dashboard/api_json.hpp"

#include <cmath>

namespace kernel_gate::dashboard::api {
namespace {

using json_writing::or_null;

Json write_change(const Change& change) {
  return {{"median", change.median}, {"low", change.low}, {"high", change.high}};
}

Json write_finding(const Finding& finding, const Chain& chain, const store::Series& series,
                   Historian& historian) {
  const Sides<std::string> ends = chain.ends_of(finding);
  return {{"kind", finding.kind()},
          {"base_commit", ends.base},
          {"head_commit", ends.head},
          {"since", format_utc(chain.links[finding.first].merge.position.time)},
          {"merges", finding.last - finding.first + 1},
          {"change", write_change(finding.change)},
          {"spans_gap", finding.spans_gap},
          {"command", confirming_command(series, ends)},
          {"direct", finding.direct ? write_measurement(*finding.direct, series, historian) : Json()}};
}

Json write_link(const Link& link, const store::Series& series, Historian& historian) {
  Json json = write_measurement(link.merge, series, historian);
  json.update({{"runs", link.runs},
               {"index", write_change(link.index)},
               {"follows_gap", link.follows_gap},
               {"changes_hardware", link.changes_hardware}});
  return json;
}

}  // namespace

Json unless_empty(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json write_repository(const store::Repository& repository) {
  return {{"id", repository.id},
          {"name", repository.name},
          {"url", unless_empty(repository.url)},
          {"default_branch", unless_empty(repository.default_branch)},
          {"public", repository.is_public},
          {"runs", repository.runs}};
}

Json write_run(const store::Run& run, const std::string& repository) {
  return {{"id", run.id},
          {"started_at", format_utc(run.position.time)},
          {"repository", repository},
          {"branch", or_null(run.branch)},
          {"pull_request", or_null(run.pull_request)},
          {"base", {{"commit", run.commits.base}}},
          {"head", {{"commit", run.commits.head}, {"dirty", run.is_dirty}}},
          {"is_merge", run.is_merge},
          {"job", run.job},
          {"outcome", name_of(run.outcome)},
          {"summary", run.headline + ": " + run.counts},
          {"worst_change", or_null(run.worst_change)}};
}

Json write_job(const store::StoredJob& job, const std::string& repository) {
  return {{"id", job.id},
          {"started_at", format_utc(job.position.time)},
          {"repository", repository},
          {"state", name_of(job.state)},
          {"file", job.file},
          {"proposer", job.proposer},
          {"candidates", job.candidates},
          {"speedup", or_null(job.speedup)}};
}

Json write_measurement(const store::Measurement& measurement, const store::Series& series,
                       Historian& historian) {
  const bool is_measured = measurement.verdict != Verdict::skipped;
  return {
      {"run", measurement.run},
      {"started_at", format_utc(measurement.position.time)},
      {"branch", or_null(measurement.branch)},
      {"pull_request", or_null(measurement.pull_request)},
      {"base_commit", measurement.commits.base},
      {"head_commit", measurement.commits.head},
      {"runner", measurement.runner},
      {"hardware", historian.hardware(series, measurement.runner)},
      {"verdict", name_of(measurement.verdict)},
      {"base", is_measured ? Json(measurement.seconds.base) : Json()},
      {"head", is_measured ? Json(measurement.seconds.head) : Json()},
      {"change", write_change({std::expm1(measurement.change.centre), measurement.low, measurement.high})},
      {"cost_per_million", or_null(historian.cost(series, measurement))}};
}

Json write_history(const History& history, const std::string& repository, Historian& historian,
                   bool with_links) {
  const store::Series& series = history.series;
  Json chains = Json::array();
  for (const Chain& chain : history.chains) {
    const store::Measurement* latest = latest_in(chain);
    Json json{{"hardware", unless_empty(chain.hardware)},
              {"verdict", name_of(chain.verdict())},
              {"flagged_change", chain.flagged_change()},
              {"merges", chain.links.size()},
              {"index", write_change(chain.links.back().index)},
              {"latest", latest == nullptr ? Json() : write_measurement(*latest, series, historian)},
              {"findings", Json::array()}};
    for (const Finding& finding : chain.findings)
      json["findings"].push_back(write_finding(finding, chain, series, historian));
    for (std::size_t index = 0; with_links && index < chain.links.size(); ++index)
      json["links"].push_back(write_link(chain.links[index], series, historian));
    chains.push_back(std::move(json));
  }
  return json_writing::write_configuration(series.configuration, {{"id", series.id},
                                                                  {"repository", repository},
                                                                  {"metric", name_of(series.metric)},
                                                                  {"chains", std::move(chains)}});
}

Json write_runner(const UsedRunner& used) {
  Json json{{"id", used.runner.id}};
  json.update(json_writing::write_machine(used.runner.machine));
  json.erase("system");
  json.update({{"runs", used.runs},
               {"latest_run_at", format_utc(used.latest)},
               {"noise", or_null(used.noise)},
               {"price_per_hour", or_null(used.runner.price_an_hour)}});
  return json;
}

Json write_token(const store::Token& token) {
  return {{"id", token.id},
          {"name", token.name},
          {"role", name_of(token.role)},
          {"repository", or_null(token.repository)},
          {"is_person", token.person.has_value()},
          {"created_at", format_utc(token.created)},
          {"revoked_at", token.revoked ? Json(format_utc(*token.revoked)) : Json()}};
}

}  // namespace kernel_gate::dashboard::api
