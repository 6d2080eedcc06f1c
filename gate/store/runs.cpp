// Runs and repositories.
#include <fmt/format.h>

#include <algorithm>

#include "gate/store/documents.hpp"
#include "gate/store/sqlite_store.hpp"

namespace kernel_gate::store {
namespace {

using sqlite::Rows;

std::string select_runs(std::string_view rest) {
  return fmt::format(
      "SELECT time, id, uuid, repository, branch, pull_request, base, head, is_dirty, is_merge, outcome, "
      "headline, "
      "counts, job, worst_change FROM runs {}",
      rest);
}

Position read_position(Rows& row) {
  return {row.whole(), row.whole()};
}

Run read_run(Rows& row) {
  Run run;
  run.position = read_position(row);
  run.id = row.text();
  run.repository = row.whole();
  run.branch = row.unless_null(&Rows::text);
  run.pull_request = row.unless_null(&Rows::whole);
  for (const Side side : both_sides) run.commits[side] = row.text();
  run.is_dirty = row.flag();
  run.is_merge = row.flag();
  run.outcome = row.word<Outcome>();
  for (std::string* text : {&run.headline, &run.counts, &run.job}) *text = row.text();
  run.worst_change = row.unless_null(&Rows::number);
  return run;
}

Repository read_repository(Rows& row) {
  return {row.whole(), row.text(), row.text(), row.text(), row.flag(), row.whole()};
}

/// Left to itself, SQLite may choose an index that it has to read whole.
std::string_view index_for(const RunFilter& filter) {
  if (filter.pull_request) return "runs_by_pull_request";
  if (filter.branch) return filter.outcome ? "runs_by_branch_and_outcome" : "runs_by_branch";
  return filter.outcome ? "runs_by_outcome" : "runs_by_time";
}

}  // namespace

Id SqliteStore::note_repository(Connection& database, const Repository& repository) {
  const auto known = database.find("SELECT id FROM repositories WHERE name = ?", {repository.name});
  const Id id =
      known ? *known : database.insert("INSERT INTO repositories (name) VALUES (?)", {repository.name});
  database.execute(
      "UPDATE repositories SET url = coalesce(nullif(?, ''), url), "
      "default_branch = coalesce(nullif(?, ''), default_branch) WHERE id = ?",
      {repository.url, repository.default_branch, id});
  return id;
}

Arrival SqliteStore::add_run(const NewRun& run) {
  const std::string content = deflated(run.document);
  const Run& summary = run.run;
  Arrival arrival = Arrival::stored;
  write([&](Connection& database) {
    if (const auto is_same = database.find("SELECT evidence = ? AND name = ? FROM runs JOIN repositories ON "
                                           "repositories.id = repository WHERE uuid = ?",
                                           {run.evidence, run.repository.name, summary.id})) {
      arrival = *is_same != 0 ? Arrival::repeated : Arrival::conflicting;
      return;
    }
    const Id repository = note_repository(database, run.repository);
    const Id id = database.insert(
        "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {summary.position.time, summary.id, repository, summary.branch, summary.pull_request,
         summary.commits.base, summary.commits.head, summary.is_dirty, summary.is_merge, summary.outcome,
         summary.headline, summary.counts, summary.job, summary.worst_change, run.evidence});
    database.execute("INSERT INTO documents VALUES (?, ?, ?)",
                     {id, run.document.size(), sqlite::Blob{content}});
    add_history(database, run, repository, id);
  });
  return arrival;
}

std::optional<Run> SqliteStore::find_run(const std::string& id) {
  return reader()->first(read_run, select_runs("WHERE uuid = ?"), {id});
}

std::optional<std::string> SqliteStore::read_document(const Run& run) {
  return reader()->first(read_inflated, "SELECT size, content FROM documents WHERE run = ?",
                         {run.position.run});
}

std::vector<Run> SqliteStore::list_runs(const RunFilter& filter, const Page& page) {
  const std::string sql = fmt::format(
      "SELECT time, id FROM runs INDEXED BY {} WHERE repository = ?1 {} {} {} AND (time, id) < (?5, ?6) AND "
      "time >= ?7 "
      "ORDER BY time DESC, id DESC LIMIT ?8",
      index_for(filter), filter.branch ? "AND branch = ?2" : "",
      filter.pull_request ? "AND pull_request = ?3" : "", filter.outcome ? "AND outcome = ?4" : "");
  const Loan database = reader();
  std::vector<Position> newest;
  for (const Id repository : filter.repositories) {
    const UnixTime earliest = newest.size() == page.limit ? newest.back().time : 0;
    const auto more = database->list(read_position, sql,
                                     {repository, filter.branch, filter.pull_request, filter.outcome,
                                      end_of(page).time, end_of(page).run, earliest, page.limit});
    newest.insert(newest.end(), more.begin(), more.end());
    std::ranges::sort(newest, std::greater());
    newest.resize(std::min(newest.size(), page.limit));
  }
  std::vector<Run> runs;
  for (const Position& position : newest)
    runs.push_back(database->first(read_run, select_runs("WHERE id = ?"), {position.run}).value());
  return runs;
}

void SqliteStore::remove_runs(const std::vector<Run>& runs) {
  write([&](Connection& database) {
    for (const Run& run : runs) database.execute("DELETE FROM runs WHERE id = ?", {run.position.run});
    database.execute(
        "DELETE FROM series WHERE NOT EXISTS (SELECT 1 FROM measurements WHERE series = series.id)");
  });
}

std::vector<Run> SqliteStore::oldest_runs(bool are_merges, UnixTime time, std::size_t limit) {
  return reader()->list(read_run, select_runs("WHERE is_merge = ? AND time < ? ORDER BY time LIMIT ?"),
                        {are_merges, time, limit});
}

std::vector<Repository> SqliteStore::list_repositories() {
  return reader()->list(
      read_repository, "SELECT id, name, url, default_branch, is_public, runs FROM repositories ORDER BY id");
}

void SqliteStore::set_public(Id repository, bool is_public) {
  write("UPDATE repositories SET is_public = ? WHERE id = ?", {is_public, repository});
}

}  // namespace kernel_gate::store
