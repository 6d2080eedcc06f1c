#include "gate/store/writing.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::store {
namespace {

std::string select_workloads(const std::string& rest) {
  return "SELECT time, id, uuid, team, path, size, findings, repository, branch, revision, linker, webhook, "
         "problem, "
         "gate_url FROM workloads " +
         rest;
}

Workload read_workload(sql::Rows& row) {
  Workload workload{{row.whole(), row.whole()}, row.text(), row.whole(), row.text(), row.whole(), row.text()};
  workload.repository = row.unless_null(&sql::Rows::text);
  workload.branch = row.text();
  workload.commit = row.text();
  workload.linker = row.whole();
  workload.webhook = row.whole();
  workload.problem = row.text();
  workload.gate_url = row.text();
  return workload;
}

/// So that many small ones count too.
constexpr std::int64_t bytes_a_workload = 4096;

}  // namespace

void Store::add_workload(const Workload& workload, std::string_view content) {
  write([&](Connection& database) {
    charge_bytes(database, workload.team, workload.size + bytes_a_workload);
    const Id id = database.insert(
        "INSERT INTO workloads (time, uuid, team, path, size, findings, repository, branch, revision, "
        "linker, webhook, "
        "problem, gate_url) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, '', '')",
        {workload.position.time, workload.id, workload.team, workload.path, workload.size, workload.findings,
         workload.repository, workload.branch, workload.commit, workload.linker});
    if (!workload.repository)
      database.execute("INSERT INTO workload_files VALUES (?, ?)", {id, sql::Blob{content}});
  });
}

std::optional<Workload> Store::find_workload(const std::string& id) {
  return reader()->first(read_workload, select_workloads("WHERE uuid = ?"), {lower_case(id)});
}

std::vector<Workload> Store::list_workloads(Id team, const std::optional<std::string>& repository,
                                            const Page& page) {
  const std::string name = lower_case(repository.value_or(""));
  return reader()->list(
      read_workload,
      select_workloads("WHERE team = ?1 AND (?2 = '' OR lower(repository) = ?2) AND (time, id) < (?3, ?4) "
                       "ORDER BY time DESC, id DESC LIMIT ?5"),
      {team, name, page.end().time, page.end().run, page.limit});
}

std::optional<std::string> Store::read_file(const Workload& workload) {
  return reader()->first(+[](sql::Rows& row) { return row.text(); },
                         "SELECT content FROM workload_files WHERE workload = ?", {workload.position.run});
}

void Store::change_workload(const std::string& id, const std::function<void(Workload&)>& change) {
  write([&](Connection& database) {
    auto workload = database.first(read_workload, select_workloads("WHERE uuid = ?"), {id});
    if (!workload) return;
    change(*workload);
    database.execute(
        "UPDATE workloads SET findings = ?, revision = ?, linker = ?, webhook = ?, problem = ?, gate_url = ? "
        "WHERE uuid = ?",
        {workload->findings, workload->commit, workload->linker, workload->webhook, workload->problem,
         workload->gate_url, id});
  });
}

void Store::remove_workload(const Workload& workload) {
  const Id id = workload.position.run;
  write([&](Connection& database) {
    if (!database.find("DELETE FROM workloads WHERE id = ? RETURNING id", {id})) return;
    count_bytes(database, workload.team, -workload.size - bytes_a_workload);
    database.execute("DELETE FROM workload_files WHERE workload = ?", {id});
    remove_hosted_jobs_by(database, "workload", id, workload.team);
  });
}

}  // namespace kernel_gate::store
