#include "gate/hosting/pull_requests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/config.hpp"
#include "gate/config/starter_config.hpp"
#include "gate/hosting/choices.hpp"
#include "gate/hosting/github_account.hpp"
#include "gate/judge/judge.hpp"
#include "gate/publish/base64.hpp"
#include "gate/publish/github/proposal.hpp"
#include "gate/result/usage_error.hpp"
#include "reporters/job.hpp"

namespace kernel_gate::hosting {
namespace {

const std::string& repository_of(const store::Workload& workload) {
  if (!workload.repository)
    throw UsageError("An upload has no repository to open a pull request in. Add the file from GitHub.");
  return *workload.repository;
}

/// The gate measures what the latest job that worked did.
std::vector<std::string> axes_of_latest_job(const Host& host, const store::Workload& workload) {
  const auto jobs = host.store.list_hosted_jobs(workload, {});
  const auto latest = std::ranges::find(jobs, HostedState::done, &store::HostedJob::state);
  if (latest == jobs.end()) return {};
  const Choices choices = Choices::from_json(latest->choices);
  std::vector<std::string> lines;
  const auto add = [&](const char* key, const auto& values) {
    if (!values.empty()) lines.push_back(fmt::format("{}: [{}]", key, fmt::join(values, ", ")));
  };
  add("runtimes", choices.runtimes);
  add("dtypes", choices.dtypes);
  add("batch_sizes", choices.batch_sizes);
  if (choices.device != Device::automatic)
    lines.push_back(fmt::format("device: {}", name_of(choices.device)));
  return lines;
}

}  // namespace

std::string propose_winner(const Host& host, const store::Token& author, const store::Workload& workload,
                           const store::HostedJob& job) {
  if (!job.pull_request_url.empty()) return job.pull_request_url;
  const auto result = host.store.read_result(job);
  if (!job.is_over() || !result || result->winner.empty())
    throw UsageError("This job has no verified rewrite, or is not over yet, so there is nothing to propose.");
  github::Api api = github_api(host, author.id, repository_of(workload));
  const Optimization found = read_job_json(result->json, "The stored job", judge);
  // From the commit that was measured, so GitHub shows any conflict with what came since.
  const github::Proposal proposal{workload.branch,
                                  job.commit,
                                  branch_of_winner(found),
                                  title_of_winner(found),
                                  render_pull_request(found),
                                  {{found.file, result->winner}}};
  auto url = github::find_open_pull_request(api, *workload.repository, proposal.branch);
  if (!url) url = github::propose(api, proposal);
  host.store.set_pull_request(job, *url);
  return *url;
}

std::string propose_gate(const Host& host, const store::Token& author, const store::Workload& workload,
                         const std::string& own_url) {
  github::Api api = github_api(host, author.id, repository_of(workload));
  github::Proposal proposal{
      workload.branch, github::find_branch(api, workload.branch).value_or(workload.commit),
      "kernel-gate/add-the-gate-" + short_id(workload.id), "Stop slow kernels from being merged"};
  if (auto url = github::find_open_pull_request(api, *workload.repository, proposal.branch)) return *url;
  const auto read = [&](const std::string& path) -> std::optional<std::string> {
    const auto file = github::read_remote_file(api, path, proposal.commit);
    return file ? std::optional(file->bytes) : std::nullopt;
  };
  if (read(workflow_path))
    throw UsageError(
        fmt::format("The repository has {} already. List the workload in its configuration.", workflow_path));
  proposal.files[workflow_path] =
      starter_workflow(install_command(read), StarterDashboard{own_url, workload.branch});
  const bool has_config =
      std::ranges::any_of(config_file_names, [&](const char* name) { return read(name).has_value(); });
  if (!has_config)
    proposal.files[config_file_names.front()] = starter_config(
        workload.path, axes_of_latest_job(host, workload), read("setup.py") || read("CMakeLists.txt"));
  proposal.body = fmt::format(
      "This workflow measures each pull request against its base, and fails if it is credibly slower. It "
      "sends "
      "its results to the dashboard, with the token in the secret `KERNEL_GATE_TOKEN`.\n\n"
      "Before you merge it, check that its `pip install` lines install all that the workload imports. For a "
      "GPU, "
      "change `runs-on` and the PyTorch build.{}\n",
      has_config ? " The repository's configuration is unchanged, so check that it covers the workload."
                 : "");
  return github::propose(api, proposal);
}

bool store_upload_token(const Host& host, const store::Token& author, const std::string& repository,
                        const std::string& token) {
  const std::string path = "/actions/secrets/KERNEL_GATE_TOKEN";
  try {
    github::Api api = github_api(host, author.id, repository);
    if (api.find(path)) return false;
    const nlohmann::json key = api.get("/actions/secrets/public-key");
    const auto sealed = seal_for(from_base64(text_at(key, "/key")).value_or(""), token);
    if (sealed)
      api.write("PUT", path, {{"encrypted_value", to_base64(*sealed)}, {"key_id", text_at(key, "/key_id")}});
    return sealed.has_value();
  } catch (const BackendError&) {
    return false;
  }
}

}  // namespace kernel_gate::hosting
