// The jobs of `optimize` that were uploaded.
#include <algorithm>

#include "gate/dashboard/hosted.hpp"
#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/judge/judge.hpp"
#include "gate/result/units.hpp"
#include "reporters/html/job_view.hpp"

namespace kernel_gate::dashboard::pages {
namespace {

constexpr std::size_t jobs_a_page = 50;
constexpr const char* seconds_between_reloads = "30";

Data result_badge(const store::StoredJob& job) {
  if (job.state != JobState::finished) return badge("warn", name_of(job.state));
  return job.speedup ? badge("pass", format_speedup(*job.speedup)) : badge("equivalent", "no gain");
}

}  // namespace

Response jobs(const Call& call) {
  const store::Page wanted = call.page(jobs_a_page);
  const std::vector<store::StoredJob> found = call.jobs(wanted);
  const std::vector<store::Repository> repositories = call.repositories();
  Data lines;
  for (const store::StoredJob& one : found) {
    const auto owner = std::ranges::find(repositories, one.repository, &store::Repository::id);
    lines.push_back({{"id", one.id},
                     {"file", one.file},
                     {"repository", repository_link(*owner)},
                     {"result", result_badge(one)},
                     {"speedup_so_far",
                      one.speedup && one.state != JobState::finished ? format_speedup(*one.speedup) : ""},
                     {"candidates", one.candidates},
                     {"proposer", one.proposer},
                     {"started", format_minute(one.position.time)}});
  }
  return page(call, "Jobs", "jobs_page",
              {{"lines", std::move(lines)}, {"older", url_of_older(call, cursor_after(found, wanted))}});
}

Response job(const Call& call) {
  if (const auto hosted = find_hosted_job(call)) return hosted_job(call, *hosted);
  const store::StoredJob found = call.job();
  const Optimization whole = read_job_json(call.document_of(found), "The stored job", judge);
  Response response = page(call, found.file, "job_page",
                           {{"id", found.id},
                            {"repository", repository_link(call.repository(found.repository))},
                            {"started", format_minute(found.position.time)},
                            {"job", html::job_view(whole)}});
  if (found.state == JobState::running) response.headers["Refresh"] = seconds_between_reloads;
  return response;
}

}  // namespace kernel_gate::dashboard::pages
