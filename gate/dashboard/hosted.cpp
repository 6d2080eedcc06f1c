#include "gate/dashboard/hosted.hpp"

#include "gate/config/scalars.hpp"
#include "gate/hosting/choices.hpp"
#include "gate/hosting/github_account.hpp"
#include "gate/hosting/pull_requests.hpp"
#include "gate/hosting/workloads.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {

std::vector<store::Workload> list_workloads(const Call& call, const store::Page& page) {
  return call.store.list_workloads(call.token().team, call.token().repository, page);
}

store::Workload workload_named(const Call& call, const std::string& id) {
  auto found = call.store.find_workload(id);
  if (!found || found->team != call.token().team || !call.viewer.covers(found->repository))
    call.refuse_as_absent();
  return std::move(*found);
}

std::optional<store::HostedJob> find_hosted_job(const Call& call) {
  auto found = call.store.find_hosted_job(call.parameter);
  if (found) workload_named(call, found->workload);
  return found;
}

store::HostedJob hosted_job(const Call& call) {
  auto found = find_hosted_job(call);
  if (!found) call.refuse_as_absent();
  return std::move(*found);
}

store::Workload add_workload(const Call& call) {
  if (call.file.has_value() == call.text("repository").has_value())
    throw UsageError(
        "Send either a file, as in `curl -F file=@bench.py`, or a `repository` and a `path` on GitHub.");
  const auto repository =
      call.file ? std::nullopt
                : std::optional(hosting::read_repository_name(call.host, *call.text("repository")));
  if (!call.viewer.covers(repository))
    throw Refusal(403, "This token is only for the repository " + call.token().repository.value_or("") + ".");
  if (call.file && call.file->content.size() > hosting::largest_upload_bytes)
    throw Refusal(413, hosting::upload_is_too_large);
  if (call.file)
    return hosting::upload_workload(call.host, call.token().team, *call.file->file_name, call.file->content);
  const hosting::Link link{*repository, call.text("branch"), call.required("path").text};
  return workload_named(call, hosting::link_workload(call.host, call.token(), link, call.own_url()).id);
}

store::Workload update_workload(const Call& call) {
  hosting::relink_workload(call.host, workload_named(call, call.parameter), call.token().id, call.own_url());
  return workload_named(call, call.parameter);
}

store::HostedJob start_job(const Call& call) {
  const store::Workload workload = workload_named(call, call.parameter);
  Node kind = call.required("kind");
  kind.text = replace_all(lower_case(kind.text), "optimise", "optimize");
  return hosting::add_job(call.host, workload, read_word<JobKind>(kind),
                          [&](const std::string& name) { return call.field(name); });
}

store::HostedJob cancel_job(const Call& call) {
  call.store.cancel_job(hosted_job(call));
  return hosted_job(call);
}

std::string open_pull_request(const Call& call) {
  const store::HostedJob job = hosted_job(call);
  return hosting::propose_winner(call.host, call.token(), workload_named(call, job.workload), job);
}

AddedGate add_gate(const Call& call) {
  const store::Workload workload = workload_named(call, call.parameter);
  AddedGate added{hosting::propose_gate(call.host, call.token(), workload, call.own_url())};
  if (added.url == workload.gate_url) return added;
  added.token = issue_token(call.store, {.name = "The gate's workflow",
                                         .role = Role::ci,
                                         .repository = workload.repository,
                                         .team = workload.team})
                    .secret;
  added.is_token_stored =
      hosting::store_upload_token(call.host, call.token(), *workload.repository, added.token);
  call.store.change_workload(workload.id, [&](store::Workload& stored) { stored.gate_url = added.url; });
  return added;
}

std::string error_of(const store::HostedJob& job) {
  if (job.state != HostedState::failed) return "";
  return job.is_cancelled ? "It was cancelled." : job.error;
}

Response download(const std::string& path, std::string content) {
  return {200,
          "application/octet-stream",
          std::move(content),
          {{"Content-Disposition",
            "attachment; filename*=UTF-8''" + percent_encoded(path.substr(path.rfind('/') + 1))}}};
}

}  // namespace kernel_gate::dashboard
