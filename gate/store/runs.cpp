// Runs and repositories.
#include <fmt/format.h>

#include <algorithm>

#include "gate/store/documents.hpp"
#include "gate/store/writing.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::store {
namespace {

using sql::Rows;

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
  return {row.whole(), row.text(), row.text(), row.text(), row.flag(), row.whole(), row.whole()};
}

/// Left to itself, SQLite may choose an index that it has to read whole.
std::string_view index_for(const RunFilter& filter) {
  if (filter.pull_request) return "runs_by_pull_request";
  if (filter.branch) return filter.outcome ? "runs_by_branch_and_outcome" : "runs_by_branch";
  return filter.outcome ? "runs_by_outcome" : "runs_by_time";
}

}  // namespace

std::optional<Id> find_repository(sql::Connection& database, const Repository& repository) {
  return database.find("SELECT id FROM repositories WHERE team = ? AND lower(name) = ?",
                       {repository.team, lower_case(repository.name)});
}

Id team_of(sql::Connection& database, Id repository) {
  return database.find("SELECT team FROM repositories WHERE id = ?", {repository}).value();
}

Id note_repository(sql::Connection& database, const Repository& repository) {
  const auto known = find_repository(database, repository);
  const Id id = known ? *known
                      : database.insert("INSERT INTO repositories (name, team) VALUES (?, ?)",
                                        {repository.name, repository.team});
  database.execute(
      "UPDATE repositories SET url = coalesce(nullif(?, ''), url), "
      "default_branch = coalesce(nullif(?, ''), default_branch) WHERE id = ?",
      {repository.url, repository.default_branch, id});
  return id;
}

Arrival Store::add_run(const NewRun& run) {
  const std::string content = deflated(run.document);
  const Run& summary = run.run;
  Arrival arrival = Arrival::stored;
  write([&](Connection& database) {
    if (const auto is_same = database.find(
            "SELECT evidence = ? AND repository = ? FROM runs WHERE lower(uuid) = ?",
            {run.evidence, find_repository(database, run.repository).value_or(0), lower_case(summary.id)})) {
      arrival = *is_same != 0 ? Arrival::repeated : Arrival::conflicting;
      return;
    }
    charge_bytes(database, run.repository.team, std::ssize(run.document));
    const Id repository = note_repository(database, run.repository);
    database.execute("UPDATE repositories SET runs = runs + 1 WHERE id = ?", {repository});
    const Id id = database.insert(
        "INSERT INTO runs (time, uuid, repository, branch, pull_request, base, head, is_dirty, is_merge, "
        "outcome, headline, counts, job, worst_change, evidence) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "?, ?, ?)",
        {summary.position.time, summary.id, repository, summary.branch, summary.pull_request,
         summary.commits.base, summary.commits.head, summary.is_dirty, summary.is_merge, summary.outcome,
         summary.headline, summary.counts, summary.job, summary.worst_change, run.evidence});
    database.execute("INSERT INTO documents VALUES (?, ?, ?)", {id, run.document.size(), sql::Blob{content}});
    add_history(database, run, repository, id);
  });
  return arrival;
}

std::optional<Run> Store::find_run(const std::string& id) {
  return reader()->first(read_run, select_runs("WHERE lower(uuid) = ?"), {lower_case(id)});
}

std::optional<std::string> Store::read_document(const Run& run) {
  return reader()->first(read_inflated, "SELECT size, content FROM documents WHERE run = ?",
                         {run.position.run});
}

std::vector<Run> Store::list_runs(const RunFilter& filter, const Page& page) {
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
    const auto more = database->list(
        read_position, sql,
        {repository, filter.branch.value_or(""), filter.pull_request.value_or(0),
         filter.outcome.value_or(Outcome::pass), page.end().time, page.end().run, earliest, page.limit});
    newest.insert(newest.end(), more.begin(), more.end());
    std::ranges::sort(newest, std::greater());
    newest.resize(std::min(newest.size(), page.limit));
  }
  std::vector<Run> runs;
  for (const Position& position : newest)
    runs.push_back(database->first(read_run, select_runs("WHERE id = ?"), {position.run}).value());
  return runs;
}

void Store::remove_runs(const std::vector<Run>& runs) {
  write([&](Connection& database) {
    for (const Run& run : runs) {
      const auto size =
          database.find("DELETE FROM documents WHERE run = ? RETURNING size", {run.position.run});
      if (!size) continue;
      count_bytes(database, team_of(database, run.repository), -*size);
      database.execute("DELETE FROM runs WHERE id = ?", {run.position.run});
      database.execute("UPDATE repositories SET runs = runs - 1 WHERE id = ?", {run.repository});
      remove_history(database, run);
    }
    database.execute(
        "DELETE FROM series WHERE (SELECT 1 FROM measurements m WHERE m.series = series.id LIMIT 1) IS NULL");
  });
}

std::vector<Run> Store::oldest_runs(bool are_merges, UnixTime time, std::size_t limit) {
  return reader()->list(read_run, select_runs("WHERE is_merge = ? AND time < ? ORDER BY time LIMIT ?"),
                        {are_merges, time, limit});
}

std::vector<Repository> Store::list_repositories(std::optional<Id> team) {
  const std::string all = "SELECT id, name, url, default_branch, is_public, runs, team FROM repositories";
  if (!team) return reader()->list(read_repository, all + " ORDER BY id");
  return reader()->list(read_repository, all + " WHERE team = ? OR is_public = 1 ORDER BY id", {team});
}

void Store::set_public(Id repository, bool is_public) {
  write("UPDATE repositories SET is_public = ? WHERE id = ?", {is_public, repository});
}

}  // namespace kernel_gate::store
