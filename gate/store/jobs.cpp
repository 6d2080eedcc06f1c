#include <algorithm>

#include "gate/store/documents.hpp"
#include "gate/store/sqlite_store.hpp"

namespace kernel_gate::store {
namespace {

std::string select_jobs(const std::string& rest) {
  return "SELECT time, id, uuid, repository, revision, state, file, proposer, candidates, speedup FROM "
         "jobs " +
         rest;
}

StoredJob read_job(sqlite::Rows& row) {
  return {{row.whole(), row.whole()},
          row.text(),
          row.whole(),
          row.whole(),
          row.word<JobState>(),
          row.text(),
          row.text(),
          row.whole(),
          row.unless_null(&sqlite::Rows::number)};
}

}  // namespace

Arrival SqliteStore::put_job(const std::string& repository, const StoredJob& job, std::string_view document) {
  const std::string content = deflated(document);
  Arrival arrival = Arrival::stored;
  write([&](Connection& database) {
    if (const auto known = database.first(read_job, select_jobs("WHERE uuid = ?"), {job.id})) {
      if (known->revision >= job.revision) arrival = Arrival::repeated;
      if (database.find("SELECT id FROM repositories WHERE name = ?", {repository}) != known->repository)
        arrival = Arrival::conflicting;
    }
    if (arrival != Arrival::stored) return;
    database.execute(
        "INSERT INTO jobs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT (uuid) DO "
        "UPDATE SET "
        "revision = ?4, state = ?5, file = ?6, proposer = ?7, candidates = ?8, speedup = ?9, size = ?10, "
        "content = ?11",
        {job.position.time, job.id, note_repository(database, {.name = repository}), job.revision, job.state,
         job.file, job.proposer, job.candidates, job.speedup, document.size(), sqlite::Blob{content}});
  });
  return arrival;
}

std::optional<StoredJob> SqliteStore::find_job(const std::string& id) {
  return reader()->first(read_job, select_jobs("WHERE uuid = ?"), {id});
}

std::optional<std::string> SqliteStore::read_document(const StoredJob& job) {
  return reader()->first(read_inflated, "SELECT size, content FROM jobs WHERE id = ?", {job.position.run});
}

std::vector<StoredJob> SqliteStore::list_jobs(const std::vector<Id>& repositories, const Page& page) {
  const Loan database = reader();
  std::vector<StoredJob> jobs;
  for (const Id repository : repositories) {
    std::ranges::move(
        database->list(
            read_job,
            select_jobs("WHERE repository = ? AND (time, id) < (?, ?) ORDER BY time DESC, id DESC LIMIT ?"),
            {repository, end_of(page).time, end_of(page).run, page.limit}),
        std::back_inserter(jobs));
    std::ranges::sort(jobs, std::greater(), &StoredJob::position);
    jobs.resize(std::min(jobs.size(), page.limit));
  }
  return jobs;
}

void SqliteStore::remove_job(const StoredJob& job) {
  write("DELETE FROM jobs WHERE id = ?", {job.position.run});
}

}  // namespace kernel_gate::store
