// The jobs that this server runs. Their results are the reporters' own pages.
#include <fmt/format.h>

#include "gate/dashboard/hosted.hpp"
#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/hosting/choices.hpp"
#include "gate/judge/judge.hpp"
#include "gate/result/units.hpp"
#include "gate/revision/named_sources.hpp"
#include "reporters/html/job_view.hpp"
#include "reporters/html/views.hpp"

namespace kernel_gate::dashboard::pages {
namespace {

Data state_badge(const store::HostedJob& job) {
  if (job.is_cancelled) return badge("equivalent", job.is_over() ? "cancelled" : "cancelling");
  if (!job.is_over()) return badge("warn", name_of(job.state));
  return badge(job.state == HostedState::done ? "pass" : "fail", name_of(job.state));
}

/// The form's fields that repeat the job's choices.
Data same_choices(const store::HostedJob& job) {
  const hosting::Choices choices = hosting::Choices::from_json(job.choices);
  const auto listed = [](const auto& values) { return fmt::format("{}", fmt::join(values, ",")); };
  const Fields fields{
      {"runtimes", listed(choices.runtimes)},
      {"dtypes", listed(choices.dtypes)},
      {"batch_sizes", listed(choices.batch_sizes)},
      {"device", std::string(name_of(choices.device))},
      {"price_per_hour", choices.price_an_hour ? fmt::format("{:f}", *choices.price_an_hour) : ""},
      {"max_time", std::to_string(choices.most_seconds)},
      {"runner", job.runner}};
  return list_of(fields, [](const auto& field) {
    return Data{{"name", field.first}, {"value", field.second}};
  });
}

std::string describe_wait(const Call& call, const store::HostedJob& job) {
  if (job.state != HostedState::queued) return "";
  const auto ahead = static_cast<std::size_t>(call.store.count_jobs_ahead(job));
  return ahead == 0 ? "It is next for its runner."
                    : fmt::format("It waits behind {}.", format_count(ahead, "job"));
}

}  // namespace

Data hosted_job_line(const store::HostedJob& job) {
  return {{"id", job.id},
          {"kind", job.kind == JobKind::profile ? "Profile" : "Optimisation"},
          {"state", state_badge(job)},
          {"summary", job.summary},
          {"runner", job.runner},
          {"added", format_minute(job.position.time)}};
}

Response hosted_job(const Call& call, const store::HostedJob& job) {
  const store::Workload workload = workload_named(call, job.workload);
  const auto result = call.store.read_result(job);
  const bool can_work = call.viewer.meets(Need::member);
  const bool is_profile = job.kind == JobKind::profile;
  const bool has_winner = job.is_over() && result && !result->winner.empty();
  Data view = hosted_job_line(job);
  view.update(
      {{"workload", link("/workloads/" + workload.id, workload.path)},
       {"workload_id", workload.id},
       {"source", source_of(call, workload, job.commit)},
       {"is_live", !job.is_over()},
       {"wait", describe_wait(call, job)},
       {"seconds", job.seconds},
       {"is_repeated", job.attempts > 1},
       {"progress", job.progress},
       {"error", prose(error_of(job))},
       {"can_cancel", can_work && !job.is_over() && !job.is_cancelled},
       {"can_optimize",
        can_work && is_profile && job.state == HostedState::done && is_source_file(workload.path)},
       {"choices", same_choices(job)},
       {"has_winner", has_winner},
       {"can_propose", can_work && has_winner && workload.repository && job.pull_request_url.empty()},
       {"pull_request_url", safe_link(job.pull_request_url)},
       {"can_add_gate",
        can_work && job.state == HostedState::done && workload.repository && workload.gate_url.empty()},
       {"profiles",
        result && is_profile ? html::profiles_view(read_profile_json(result->json), usual_most_ops) : Data()},
       {"job", nullptr}});
  if (result && !is_profile) {
    Optimization found = read_job_json(result->json, "The stored job", judge);
    if (job.is_over() && found.state == JobState::running) found.state = JobState::stopped;
    view["job"] = html::job_view(found);
  }
  return page(call, workload.path, "hosted_job_page", std::move(view));
}

Response start_job(const Call& call) {
  return redirect("/jobs/" + dashboard::start_job(call).id);
}

Response cancel_job(const Call& call) {
  return redirect("/jobs/" + dashboard::cancel_job(call).id);
}

Response open_pull_request(const Call& call) {
  dashboard::open_pull_request(call);
  return redirect("/jobs/" + dashboard::hosted_job(call).id);
}

}  // namespace kernel_gate::dashboard::pages
