// Hosted jobs as their teams see them. queue.cpp has the side of those who run them.
#include <fmt/format.h>

#include "gate/result/units.hpp"
#include "gate/store/documents.hpp"
#include "gate/store/writing.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::store {
namespace {

/// So that jobs without a result count too.
constexpr std::int64_t bytes_a_job = 1024;

void require_room_for_job(sql::Connection& database, Id id) {
  const Team team = read_team(database, id).value();
  if (team.is_out_of_time()) {
    throw OverQuota(
        OverQuota::Kind::jobs,
        fmt::format("The team has used its {} of jobs in {} days. Ask the server's admin for more.",
                    format_count(static_cast<std::size_t>(*team.quota.minutes), "minute"), days_of_quota));
  }
  if (team.quota.jobs &&
      database.find("SELECT count(*) FROM hosted_jobs WHERE state IN ('queued', 'running') AND team = ?",
                    {id}) >= team.quota.jobs) {
    throw OverQuota(OverQuota::Kind::jobs,
                    fmt::format("The team may have {} queued or running. Wait for one, or cancel one.",
                                format_count(static_cast<std::size_t>(*team.quota.jobs), "job")));
  }
  charge_bytes(database, id, bytes_a_job);
}

JobResult read_job_result(sql::Rows& row) {
  return {read_inflated(row), row.text()};
}

}  // namespace

std::string select_hosted_jobs(std::string_view rest) {
  return fmt::format(
      "SELECT time, id, uuid, team, (SELECT uuid FROM workloads WHERE workloads.id = workload), kind, "
      "runner, choices, "
      "revision, state, is_cancelled, attempts, seconds, progress, summary, error, pull_request_url FROM "
      "hosted_jobs {}",
      rest);
}

HostedJob read_hosted_job(sql::Rows& row) {
  HostedJob job{{row.whole(), row.whole()}, row.text(), row.whole(), row.text(), row.word<JobKind>()};
  for (std::string* text : {&job.runner, &job.choices, &job.commit}) *text = row.text();
  job.state = row.word<HostedState>();
  job.is_cancelled = row.flag();
  job.attempts = row.whole();
  job.seconds = row.whole();
  for (std::string* text : {&job.progress, &job.summary, &job.error, &job.pull_request_url})
    *text = row.text();
  return job;
}

void remove_hosted_jobs_by(sql::Connection& database, std::string_view column, Id value, Id team) {
  const std::string jobs = fmt::format("FROM hosted_jobs WHERE {} = ?", column);
  const std::string results = fmt::format("FROM hosted_results WHERE job IN (SELECT id {})", jobs);
  count_bytes(
      database, team,
      -database.find("SELECT CAST(sum(size + length(winner)) AS BIGINT) " + results, {value}).value() -
          bytes_a_job * database.find("SELECT count(*) " + jobs, {value}).value());
  database.execute("DELETE " + results, {value});
  database.execute("DELETE " + jobs, {value});
}

void Store::add_hosted_job(const HostedJob& job) {
  write([&](Connection& database) {
    const auto workload = database.find("SELECT id FROM workloads WHERE uuid = ?", {job.workload});
    if (!workload) return;
    require_room_for_job(database, job.team);
    database.execute(
        "INSERT INTO hosted_jobs (time, uuid, team, workload, kind, runner, choices, revision) VALUES (?, ?, "
        "?, ?, ?, ?, ?, ?)",
        {database.now(), job.id, job.team, workload, job.kind, job.runner, job.choices, job.commit});
  });
}

std::optional<HostedJob> Store::find_hosted_job(const std::string& id) {
  return reader()->first(read_hosted_job, select_hosted_jobs("WHERE uuid = ?"), {lower_case(id)});
}

std::vector<HostedJob> Store::list_hosted_jobs(const Workload& workload, const Page& page) {
  return reader()->list(
      read_hosted_job,
      select_hosted_jobs("WHERE workload = ? AND (time, id) < (?, ?) ORDER BY time DESC, id DESC LIMIT ?"),
      {workload.position.run, page.end().time, page.end().run, page.limit});
}

std::int64_t Store::count_jobs_ahead(const HostedJob& job) {
  return reader()
      ->find(
          "SELECT count(*) FROM hosted_jobs WHERE state IN ('queued', 'running') AND runner = ? AND (time, "
          "id) < (?, ?)",
          {job.runner, job.position.time, job.position.run})
      .value();
}

std::optional<JobResult> Store::read_result(const HostedJob& job) {
  return reader()->first(read_job_result, "SELECT size, content, winner FROM hosted_results WHERE job = ?",
                         {job.position.run});
}

void Store::cancel_job(const HostedJob& job) {
  write([&](Connection& database) {
    database.execute(
        "UPDATE hosted_jobs SET is_cancelled = 1, state = CASE WHEN state = 'queued' OR lease < ? THEN "
        "'failed' ELSE state END "
        "WHERE id = ? AND state IN ('queued', 'running')",
        {database.now(), job.position.run});
  });
}

void Store::set_pull_request(const HostedJob& job, const std::string& url) {
  write("UPDATE hosted_jobs SET pull_request_url = ? WHERE id = ?", {url, job.position.run});
}

void Store::remove_hosted_jobs(const std::vector<HostedJob>& jobs) {
  write([&](Connection& database) {
    for (const HostedJob& job : jobs) remove_hosted_jobs_by(database, "id", job.position.run, job.team);
  });
}

std::vector<HostedJob> Store::oldest_hosted_jobs(UnixTime time, std::size_t limit) {
  return reader()->list(read_hosted_job,
                        select_hosted_jobs("WHERE state IN ('done', 'failed') AND time < ? LIMIT ?"),
                        {time, limit});
}

}  // namespace kernel_gate::store
