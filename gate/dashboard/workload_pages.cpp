// Workloads, and the way to them through GitHub.
#include <fmt/format.h>

#include <algorithm>

#include "gate/config/runtimes.hpp"
#include "gate/dashboard/hosted.hpp"
#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/hosting/choices.hpp"
#include "gate/hosting/github_account.hpp"
#include "gate/hosting/workloads.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/named_sources.hpp"

namespace kernel_gate::dashboard::pages {
namespace {

constexpr std::size_t lines_a_page = 50;

Data checkboxes(const std::vector<std::string>& values, const std::vector<std::string>& chosen) {
  return list_of(values, [&](const std::string& value) {
    return Data{{"value", value}, {"is_chosen", std::ranges::count(chosen, value) > 0}};
  });
}

/// It starts from the latest job's choices.
Data job_form(const Call& call, const store::Workload& workload, const std::vector<store::HostedJob>& jobs) {
  hosting::Choices choices =
      jobs.empty() ? hosting::Choices{} : hosting::Choices::from_json(jobs.front().choices);
  if (choices.runtimes.empty()) choices.runtimes.emplace_back(usual_runtime_of(workload.path)->name);
  if (choices.dtypes.empty()) choices.dtypes.emplace_back("float32");
  std::vector<std::string> runtimes;
  for (const RuntimeTraits& runtime : all_runtimes()) {
    if (!runtime.invokes() && runtime.opens(workload.path)) runtimes.emplace_back(runtime.name);
  }
  std::vector<std::string> runners;
  for (const hosting::Site& site : call.host.sites) runners.push_back(site.name);
  return {{"id", workload.id},
          {"runtimes", checkboxes(runtimes, choices.runtimes)},
          {"dtypes", checkboxes({"float32", "float16", "bfloat16", "float64"}, choices.dtypes)},
          {"batch_sizes", fmt::format("{}", fmt::join(choices.batch_sizes, ", "))},
          {"runners", options(runners, jobs.empty() ? "" : jobs.front().runner)},
          {"devices", options({"auto", "cpu", "cuda"}, name_of(choices.device))},
          {"price", choices.price_an_hour ? fmt::format("{}", *choices.price_an_hour) : ""},
          {"max_time", choices.most_seconds % 60 == 0 ? fmt::format("{} min", choices.most_seconds / 60)
                                                      : fmt::format("{} s", choices.most_seconds)},
          {"can_optimize", is_source_file(workload.path)}};
}

Data findings_view(const store::Workload& workload) {
  return list_of(Data::parse(workload.findings), [](Data finding) {
    finding["reason"] = prose(finding.at("reason").get<std::string>());
    return finding;
  });
}

Response workload_page(const Call& call, const store::Workload& workload, const Data& gate) {
  const store::Page wanted = call.page(lines_a_page);
  const std::vector<store::HostedJob> jobs = call.store.list_hosted_jobs(workload, wanted);
  const bool can_work = call.viewer.meets(Need::member);
  return page(call, workload.path, "workload_page",
              {{"id", workload.id},
               {"path", workload.path},
               {"source", source_of(call, workload, workload.commit)},
               {"added", format_minute(workload.position.time)},
               {"is_linked", workload.repository.has_value()},
               {"has_webhook", workload.webhook != 0},
               {"problem", prose(workload.problem)},
               {"is_scanned", is_source_file(workload.path)},
               {"findings", findings_view(workload)},
               {"can_work", can_work},
               {"form", can_work && call.host.obstacle.empty() ? job_form(call, workload, jobs) : Data()},
               {"obstacle", prose(call.host.obstacle)},
               {"jobs", list_of(jobs, hosted_job_line)},
               {"older", url_of_older(call, cursor_after(jobs, wanted))},
               {"gate_url", safe_link(workload.gate_url)},
               {"new_gate", gate}});
}

}  // namespace

Data source_of(const Call& call, const store::Workload& workload, const std::string& commit) {
  if (!workload.repository)
    return {{"repository", nullptr}, {"size", format_bytes(static_cast<double>(workload.size))}};
  const store::Repository repository{.url = call.host.github_url + "/" + *workload.repository};
  return {{"repository", link(repository.url, *workload.repository)},
          {"branch", workload.branch},
          {"commit", commit_link(repository, commit)}};
}

Response workloads(const Call& call) {
  const store::Page wanted = call.page(lines_a_page);
  const std::vector<store::Workload> found = list_workloads(call, wanted);
  const auto line = [&](const store::Workload& one) -> Data {
    return {{"id", one.id},
            {"path", one.path},
            {"source", source_of(call, one, one.commit)},
            {"latest", list_of(call.store.list_hosted_jobs(one, {1}), hosted_job_line)},
            {"added", format_minute(one.position.time)}};
  };
  return page(call, "Workloads", "workloads_page",
              {{"lines", list_of(found, line)},
               {"older", url_of_older(call, cursor_after(found, wanted))},
               {"can_add", call.viewer.meets(Need::member) && call.host.obstacle.empty()},
               {"obstacle", prose(call.host.obstacle)},
               {"most_bytes", hosting::largest_upload_bytes},
               {"has_github", call.host.vault.has_value()}});
}

Response add_workload(const Call& call) {
  return redirect("/workloads/" + dashboard::add_workload(call).id);
}

Response workload(const Call& call) {
  return workload_page(call, workload_named(call, call.parameter), nullptr);
}

Response update_workload(const Call& call) {
  return redirect("/workloads/" + dashboard::update_workload(call).id);
}

Response remove_workload(const Call& call) {
  hosting::remove_workload(call.host, workload_named(call, call.parameter));
  return redirect("/workloads");
}

Response add_gate(const Call& call) {
  const AddedGate added = dashboard::add_gate(call);
  return workload_page(call, workload_named(call, call.parameter),
                       {{"url", safe_link(added.url)},
                        {"is_stored", added.is_token_stored},
                        {"token", added.is_token_stored ? "" : added.token}});
}

Response github(const Call& call) {
  constexpr std::size_t most_files = 200;
  const auto credential = call.store.find_credential(call.token().id);
  Data view{{"login", credential ? credential->login : ""},
            {"can_authorise", call.host.github_client.has_value()},
            {"repository", call.text("repository").value_or("")},
            {"branch", call.text("branch").value_or("")},
            {"filter", call.text("filter").value_or("")},
            {"problem", nullptr},
            {"repositories", nullptr},
            {"listing", nullptr}};
  // The page must load even so, since it is where a dead connection is replaced.
  try {
    if (credential && !call.text("repository")) {
      view["repositories"] =
          list_of(hosting::github_api(call.host, call.token().id, "").latest_repositories(),
                  [](const std::string& name) {
                    return link("/github?" + encode_fields({{"repository", name}}), name);
                  });
    } else if (credential) {
      const std::string name = hosting::read_repository_name(call.host, *call.text("repository"));
      auto [branch, paths] = hosting::list_remote_files(
          call.host, call.token().id, {name, call.text("branch"), call.text("filter").value_or("")});
      const bool is_cut = paths.size() > most_files;
      paths.resize(std::min(paths.size(), most_files));
      view["branch"] = branch;
      view["listing"] = {{"repository", name}, {"branch", branch}, {"paths", paths}, {"is_cut", is_cut}};
    }
  } catch (const UsageError& error) {
    view["problem"] = prose(error.what());
  } catch (const BackendError& error) {
    view["problem"] =
        prose(fmt::format("GitHub {}. Try again, or disconnect and connect again.", error.what()));
  }
  return page(call, "GitHub", "github_page", std::move(view));
}

Response change_github(const Call& call) {
  if (const auto token = call.text("token"))
    hosting::connect_github(call.host, call.token().id, *token);
  else
    call.store.set_credential(call.token().id, std::nullopt);
  return redirect("/github");
}

}  // namespace kernel_gate::dashboard::pages
