#pragma once

#include "gate/dashboard/call.hpp"

// What a member does with workloads and jobs, from a page's form or through the API.
namespace kernel_gate::dashboard {

std::vector<store::Workload> list_workloads(const Call& call, const store::Page& page);
/// Both refuse what is another team's just as what does not exist.
store::Workload workload_named(const Call& call, const std::string& id);
store::HostedJob hosted_job(const Call& call);
/// Empty if the parameter names none, which leaves an uploaded job.
std::optional<store::HostedJob> find_hosted_job(const Call& call);

/// From `file`, or from `repository`, `branch` and `path`.
store::Workload add_workload(const Call& call);
store::Workload update_workload(const Call& call);
store::HostedJob start_job(const Call& call);
store::HostedJob cancel_job(const Call& call);
/// Gives its URL.
std::string open_pull_request(const Call& call);

struct AddedGate {
  std::string url;    ///< Of its pull request.
  std::string token;  ///< For uploads; empty if the pull request was open already.
  bool is_token_stored = false;
};

AddedGate add_gate(const Call& call);

/// Why it failed; empty if it did not.
std::string error_of(const store::HostedJob& job);
/// A file for the browser to save, and never to show.
Response download(const std::string& path, std::string content);

}  // namespace kernel_gate::dashboard
