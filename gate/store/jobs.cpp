// Jobs of `optimize` that were uploaded.
#include <algorithm>

#include "gate/store/documents.hpp"
#include "gate/store/writing.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::store {
namespace {

std::string select_jobs(const std::string& rest) {
  return "SELECT time, id, uuid, repository, revision, state, file, proposer, candidates, speedup FROM "
         "jobs " +
         rest;
}

StoredJob read_job(sql::Rows& row) {
  return {{row.whole(), row.whole()},
          row.text(),
          row.whole(),
          row.whole(),
          row.word<JobState>(),
          row.text(),
          row.text(),
          row.whole(),
          row.unless_null(&sql::Rows::number)};
}

}  // namespace

Arrival Store::put_job(const Repository& repository, const StoredJob& job, std::string_view document) {
  const std::string content = deflated(document);
  Arrival arrival = Arrival::stored;
  write([&](Connection& database) {
    const auto known = database.first(read_job, select_jobs("WHERE lower(uuid) = ?"), {lower_case(job.id)});
    if (known && known->revision >= job.revision) arrival = Arrival::repeated;
    if ((known && find_repository(database, repository) != known->repository) ||
        database.find("SELECT id FROM hosted_jobs WHERE uuid = ?", {lower_case(job.id)}))
      arrival = Arrival::conflicting;
    if (arrival != Arrival::stored) return;
    const Id id =
        known ? known->position.run
              : database.insert(
                    "INSERT INTO jobs (time, uuid, repository, revision, state, file, proposer, candidates, "
                    "size, content) VALUES (?, ?, ?, 0, '', '', '', 0, 0, '')",
                    {job.position.time, job.id, note_repository(database, repository)});
    charge_bytes(database, repository.team,
                 std::ssize(document) - database.find("SELECT size FROM jobs WHERE id = ?", {id}).value());
    database.execute(
        "UPDATE jobs SET revision = ?, state = ?, file = ?, proposer = ?, candidates = ?, speedup = ?, size "
        "= ?, content = ? WHERE id = ?",
        {job.revision, job.state, job.file, job.proposer, job.candidates, job.speedup, document.size(),
         sql::Blob{content}, id});
  });
  return arrival;
}

std::optional<StoredJob> Store::find_job(const std::string& id) {
  return reader()->first(read_job, select_jobs("WHERE lower(uuid) = ?"), {lower_case(id)});
}

std::optional<std::string> Store::read_document(const StoredJob& job) {
  return reader()->first(read_inflated, "SELECT size, content FROM jobs WHERE id = ?", {job.position.run});
}

std::vector<StoredJob> Store::list_jobs(const std::vector<Id>& repositories, const Page& page) {
  const Loan database = reader();
  std::vector<StoredJob> jobs;
  for (const Id repository : repositories) {
    std::ranges::move(
        database->list(
            read_job,
            select_jobs("WHERE repository = ? AND (time, id) < (?, ?) ORDER BY time DESC, id DESC LIMIT ?"),
            {repository, page.end().time, page.end().run, page.limit}),
        std::back_inserter(jobs));
    std::ranges::sort(jobs, std::greater(), &StoredJob::position);
    jobs.resize(std::min(jobs.size(), page.limit));
  }
  return jobs;
}

void Store::remove_jobs(const std::vector<StoredJob>& jobs) {
  write([&](Connection& database) {
    for (const StoredJob& job : jobs) {
      if (const auto size = database.find("DELETE FROM jobs WHERE id = ? RETURNING size", {job.position.run}))
        count_bytes(database, team_of(database, job.repository), -*size);
    }
  });
}

std::vector<StoredJob> Store::oldest_jobs(UnixTime time, std::size_t limit) {
  return reader()->list(read_job, select_jobs("WHERE time < ? ORDER BY time LIMIT ?"), {time, limit});
}

}  // namespace kernel_gate::store
