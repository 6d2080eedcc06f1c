// Workloads, their jobs, and GitHub.
#include "gate/dashboard/api.hpp"
#include "gate/dashboard/api_answers.hpp"
#include "gate/dashboard/hosted.hpp"
#include "gate/hosting/github_account.hpp"
#include "gate/hosting/workloads.hpp"
#include "gate/judge/judge.hpp"
#include "gate/system/json.hpp"

namespace kernel_gate::dashboard::api {
namespace {

Json write_workload(const store::Workload& workload) {
  return {{"id", workload.id},
          {"created_at", format_utc(workload.position.time)},
          {"path", workload.path},
          {"bytes", workload.repository ? Json() : Json(workload.size)},
          {"repository", json_writing::or_null(workload.repository)},
          {"branch", unless_empty(workload.branch)},
          {"commit", unless_empty(workload.commit)},
          {"has_webhook", workload.webhook != 0},
          {"problem", unless_empty(workload.problem)},
          {"gate_url", unless_empty(workload.gate_url)},
          {"findings", Json::parse(workload.findings)}};
}

Json write_hosted_job(const store::HostedJob& job) {
  return {{"id", job.id},
          {"workload", job.workload},
          {"kind", name_of(job.kind)},
          {"state", name_of(job.state)},
          {"cancelled", job.is_cancelled},
          {"created_at", format_utc(job.position.time)},
          {"runner", job.runner},
          {"choices", Json::parse(job.choices)},
          {"commit", unless_empty(job.commit)},
          {"attempts", job.attempts},
          {"seconds", job.seconds},
          {"progress", job.progress},
          {"summary", unless_empty(job.summary)},
          {"error", unless_empty(error_of(job))},
          {"pull_request_url", unless_empty(job.pull_request_url)}};
}

Response created(const Json& json, const std::string& collection) {
  Response response = answer(json, 201);
  response.headers["Location"] = "/api/v1/" + collection + "/" + json.at("id").get<std::string>();
  return response;
}

}  // namespace

Response add_workload(const Call& call) {
  return created(write_workload(dashboard::add_workload(call)), "workloads");
}

Response list_workloads(const Call& call) {
  const store::Page page = call.page(usual_limit);
  return answer_by_time("workloads", dashboard::list_workloads(call, page), page, write_workload);
}

Response get_workload(const Call& call) {
  return answer(write_workload(workload_named(call, call.parameter)));
}

Response get_workload_file(const Call& call) {
  const store::Workload workload = workload_named(call, call.parameter);
  auto content = call.store.read_file(workload);
  if (!content) throw Refusal(404, "This workload's file is on GitHub.");
  return download(workload.path, std::move(*content));
}

Response update_workload(const Call& call) {
  return answer(write_workload(dashboard::update_workload(call)));
}

Response remove_workload(const Call& call) {
  hosting::remove_workload(call.host, workload_named(call, call.parameter));
  return {204};
}

Response take_webhook(const Call& call) {
  const Request& request = call.request;
  if (!hosting::is_signed(call.host, call.parameter, request.body, request.header("x-hub-signature-256")))
    throw Refusal(401, "The signature is wrong. Press Update on the workload's page to renew its webhook.");
  const auto workload = call.store.find_workload(call.parameter);
  if (!workload) throw Refusal(410, "This workload was deleted. Remove its webhook.");
  // The event is only the occasion: it may be late or repeated, so GitHub is asked where the branch is.
  if (request.header("x-github-event") == "push" &&
      text_at(parse_json(request.body), "/ref") == "refs/heads/" + workload->branch)
    hosting::follow_branch(call.host, *workload);
  return {204};
}

Response add_gate(const Call& call) {
  const AddedGate added = dashboard::add_gate(call);
  return answer({{"pull_request_url", added.url},
                 {"token", unless_empty(added.token)},
                 {"token_is_stored", added.is_token_stored}});
}

Response start_job(const Call& call) {
  return created(write_hosted_job(dashboard::start_job(call)), "jobs");
}

Response list_hosted_jobs(const Call& call) {
  const store::Page page = call.page(usual_limit);
  return answer_by_time("jobs", call.store.list_hosted_jobs(workload_named(call, call.parameter), page), page,
                        write_hosted_job);
}

Response get_job(const Call& call) {
  const auto job = find_hosted_job(call);
  if (!job) return {200, json_type, call.document_of(call.job())};
  const auto result = call.store.read_result(*job);
  Json json = write_hosted_job(*job);
  json["result"] = result ? Json::parse(result->json) : Json();
  return answer(json);
}

Response remove_job(const Call& call) {
  if (const auto job = find_hosted_job(call))
    call.store.remove_hosted_jobs({*job});
  else
    call.store.remove_jobs({call.job()});
  return {204};
}

Response cancel_job(const Call& call) {
  return answer(write_hosted_job(dashboard::cancel_job(call)));
}

Response get_winner(const Call& call) {
  auto result = call.store.read_result(hosted_job(call));
  if (!result || result->winner.empty()) throw Refusal(404, "This job has no verified rewrite.");
  return download(read_job_json(result->json, "The stored job", judge).file, std::move(result->winner));
}

Response open_pull_request(const Call& call) {
  return answer({{"pull_request_url", dashboard::open_pull_request(call)}});
}

Response connect_github(const Call& call) {
  return answer(
      {{"login", hosting::connect_github(call.host, call.token().id, call.required("token").text)}});
}

Response disconnect_github(const Call& call) {
  call.store.set_credential(call.token().id, std::nullopt);
  return {204};
}

}  // namespace kernel_gate::dashboard::api
