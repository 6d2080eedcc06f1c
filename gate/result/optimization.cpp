#include "gate/result/optimization.hpp"

#include <algorithm>

#include "gate/result/json_reading.hpp"
#include "gate/result/json_writing.hpp"

namespace kernel_gate {
namespace {

using namespace json_writing;

Speedup read_speedup(const JsonField& field) {
  constexpr double least = 1e-15;
  return {field["median"].number(least), field["low"].number(least), field["high"].number(least)};
}

Json write_candidate(const Candidate& candidate) {
  Json niche;
  for (std::size_t axis = 0; axis < Niche::axes.size(); ++axis)
    niche[Niche::axes.at(axis)] = candidate.niche.levels.at(axis);
  return {{"number", candidate.number},
          {"round", candidate.round},
          {"parent", candidate.parent},
          {"idea", candidate.idea},
          {"decision", name_of(candidate.fate)},
          {"check", candidate.check},
          {"reason", candidate.reason},
          {"speedup", or_null(candidate.speedup, write_speedup)},
          {"niche", std::move(niche)},
          {"diff", candidate.diff},
          {"log", candidate.log}};
}

Candidate read_candidate(const JsonField& field) {
  Candidate candidate;
  candidate.number = field["number"].whole<int>(1);
  candidate.round = static_cast<int>(field["round"].number(1, most_rounds));
  candidate.parent = static_cast<int>(field["parent"].number(0, candidate.number - 1));
  candidate.idea = field["idea"].text();
  candidate.fate = field["decision"].word<Fate>();
  candidate.check = field["check"].text();
  candidate.reason = field["reason"].text();
  candidate.speedup = field["speedup"].unless_null(read_speedup);
  if (candidate.seems_faster() && !candidate.speedup) field.refuse("is kept without a speedup");
  for (std::size_t axis = 0; axis < Niche::axes.size(); ++axis) {
    candidate.niche.levels.at(axis) =
        static_cast<int>(field["niche"][Niche::axes.at(axis)].number(0, Niche::highest_level));
  }
  candidate.diff = field["diff"].text();
  candidate.log = field["log"].text();
  return candidate;
}

Json write_winner(const Winner& winner) {
  return {{"candidate", winner.candidate},
          {"speedup", write_speedup(winner.speedup)},
          {"verification", write_report(winner.verification)}};
}

void read_search(const JsonField& field, Optimization& job, Judge& judge) {
  job.rounds = static_cast<int>(field["rounds"].number(0, most_rounds));
  job.candidates_a_round = static_cast<int>(field["candidates_a_round"].number(1, most_candidates_a_round));
  job.target = field["target"].unless_null([](const JsonField& target) { return target.number(1); });
  job.tokens = field["tokens"].whole<std::int64_t>();
  job.to_beat = field["to_beat"].unless_null(read_speedup);
  job.strategies = field["strategies"].each(&JsonField::text, most_rounds);
  job.candidates =
      field["candidates"].each(read_candidate, std::size_t{most_rounds} * most_candidates_a_round);
  int number = 0;
  for (const Candidate& candidate : job.candidates) {
    if (candidate.number != ++number) field["candidates"].refuse("are not numbered from 1, in order");
  }
  job.winner = field["winner"].unless_null([&](const JsonField& winner) {
    return Winner{static_cast<int>(winner["candidate"].number(1, number)), read_speedup(winner["speedup"]),
                  judge(json_reading::read_record(winner["verification"]))};
  });
}

Optimization read_job(const JsonField& field, Judge& judge) {
  Optimization job;
  job.id = field["id"].text();
  job.revision = field["revision"].whole<std::int64_t>();
  job.state = field["state"].word<JobState>();
  job.ending = field["ending"].text();
  job.started_at = field["started_at"].text();
  job.duration_seconds = field["duration_seconds"].number();
  job.repository = field["repository"].text();
  job.commit = field["commit"].text();
  job.machine = json_reading::read_machine(field["machine"]);
  job.workload = field["workload"].text();
  job.file = field["file"].text();
  job.proposer = field["proposer"].text();
  job.model = field["model"].text();
  job.pull_request_url = field["pull_request_url"].text();
  job.warnings = field["warnings"].each(&JsonField::text);
  read_search(field, job, judge);
  return job;
}

}  // namespace

json_writing::Json json_writing::write_speedup(const Speedup& speedup) {
  return {{"median", speedup.median}, {"low", speedup.low}, {"high", speedup.high}};
}

std::vector<const Candidate*> Optimization::contenders() const {
  std::vector<const Candidate*> found;
  for (const Candidate& each : candidates) {
    if (each.seems_faster()) found.push_back(&each);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [](const Candidate* each) { return each->speedup->median; });
  return found;
}

std::string write_job_json(const Optimization& job) {
  return as_text({{"job_version", job_schema_version},
                  {"id", job.id},
                  {"revision", job.revision},
                  {"state", name_of(job.state)},
                  {"ending", job.ending},
                  {"started_at", job.started_at},
                  {"duration_seconds", job.duration_seconds},
                  {"repository", job.repository},
                  {"commit", job.commit},
                  {"machine", write_machine(job.machine)},
                  {"workload", job.workload},
                  {"file", job.file},
                  {"proposer", job.proposer},
                  {"model", job.model},
                  {"rounds", job.rounds},
                  {"candidates_a_round", job.candidates_a_round},
                  {"target", or_null(job.target)},
                  {"tokens", job.tokens},
                  {"to_beat", or_null(job.to_beat, write_speedup)},
                  {"pull_request_url", job.pull_request_url},
                  {"warnings", job.warnings},
                  {"strategies", job.strategies},
                  {"candidates", list_of(job.candidates, write_candidate)},
                  {"winner", or_null(job.winner, write_winner)}});
}

Optimization read_job_json(std::string_view text, std::string_view source, Judge& judge) {
  int version = 0;
  try {
    const nlohmann::json json = json_reading::parse(text);
    const JsonField document(json, "");
    version = document["job_version"].whole<int>(1);
    if (version <= job_schema_version) return read_job(document, judge);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} is not a job of `optimize`: {}.", source, error.what()));
  }
  json_reading::refuse_newer(source, version, job_schema_version);
}

}  // namespace kernel_gate
