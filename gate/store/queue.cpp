// Who runs which job. Writers take turns, also across servers, so a job has one holder at a time.
#include <algorithm>

#include "gate/store/documents.hpp"
#include "gate/store/writing.hpp"

namespace kernel_gate::store {
namespace {

std::optional<HostedJob> next_job(sql::Connection& database, const Claim& claim) {
  const UnixTime now = database.now();
  if (auto orphan = database.first(read_hosted_job,
                                   select_hosted_jobs("WHERE state = 'running' AND runner = ? AND (lease < ? "
                                                      "OR holder = ?) ORDER BY time, id LIMIT 1"),
                                   {claim.runner, now, claim.holder}))
    return orphan;
  if (claim.is_shared &&
      database.find("SELECT id FROM hosted_jobs WHERE state = 'running' AND runner = ?", {claim.runner}))
    return std::nullopt;
  return database.first(read_hosted_job,
                        select_hosted_jobs("WHERE state = 'queued' AND runner = ? ORDER BY time, id LIMIT 1"),
                        {claim.runner});
}

void replace_result(sql::Connection& database, const HostedJob& job, const JobResult& result,
                    const std::string& packed) {
  const auto before = database.find(
      "DELETE FROM hosted_results WHERE job = ? RETURNING size + length(winner)", {job.position.run});
  database.execute("INSERT INTO hosted_results VALUES (?, ?, ?, ?)",
                   {job.position.run, result.json.size(), sql::Blob{packed}, sql::Blob{result.winner}});
  // Work that is done is kept, even beyond the quota.
  count_bytes(database, job.team, std::ssize(result.json) + std::ssize(result.winner) - before.value_or(0));
}

}  // namespace

std::optional<HostedJob> Store::claim_job(const Claim& claim) {
  // An idle server asks often, and should not keep writers waiting.
  if (!next_job(*reader(), claim)) return std::nullopt;
  std::optional<HostedJob> job;
  write([&](Connection& database) {
    job = next_job(database, claim);
    if (!job) return;
    database.execute(
        "UPDATE hosted_jobs SET state = 'running', attempts = ?, holder = ?, lease = ? WHERE id = ?",
        {++job->attempts, claim.holder, database.now() + lease_seconds, job->position.run});
  });
  return job;
}

Standing Store::report(const HostedJob& job, const JobNews& news) {
  const std::string packed = news.result ? deflated(news.result->json) : "";
  const Id id = job.position.run;
  Standing standing = Standing::lost;
  write([&](Connection& database) {
    const auto lease =
        database.find("SELECT lease FROM hosted_jobs WHERE id = ? AND state = 'running' AND attempts = ?",
                      {id, job.attempts});
    if (!lease) return;
    const UnixTime now = database.now();
    const UnixTime seconds = std::clamp<UnixTime>(now - (*lease - lease_seconds), 0, lease_seconds);
    database.execute(
        "INSERT INTO job_time VALUES (?1, ?2, ?3) ON CONFLICT (team, day) DO UPDATE SET seconds = "
        "job_time.seconds + ?3",
        {job.team, now / seconds_a_day, seconds});
    if (news.result) replace_result(database, job, *news.result, packed);
    // A job that finished before it heard of its cancelling is simply done.
    const auto is_cancelled = database.find(
        "UPDATE hosted_jobs SET state = ?1, progress = ?2, summary = ?3, error = ?4, lease = ?5, seconds = "
        "seconds + ?6, "
        "is_cancelled = CASE ?1 WHEN 'done' THEN 0 ELSE is_cancelled END WHERE id = ?7 RETURNING "
        "is_cancelled",
        {news.state, news.progress, news.summary, news.error, now + lease_seconds, seconds, id});
    standing =
        read_team(database, job.team).value().is_out_of_time() ? Standing::out_of_time : Standing::held;
    if (is_cancelled == 1) standing = Standing::cancelled;
  });
  return standing;
}

}  // namespace kernel_gate::store
