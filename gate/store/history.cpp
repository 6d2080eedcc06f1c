// Series, their measurements, and runners.
#include <fmt/format.h>

#include <algorithm>

#include "gate/store/sqlite_store.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::store {
namespace {

using sqlite::Rows;

constexpr std::int64_t gibibyte = std::int64_t{1} << 30U;
constexpr int runs_for_noise = 100;

std::string select_series(std::string_view rest) {
  return fmt::format(
      "SELECT id, repository, metric, workload, case_name, runtime, dtype, batch_size, threads, device FROM "
      "series {}",
      rest);
}

Series read_series(Rows& row) {
  Series series;
  series.id = row.whole();
  series.repository = row.whole();
  series.metric = row.word<MetricName>();
  Configuration& configuration = series.configuration;
  configuration.workload = row.text();
  configuration.case_name = row.unless_null(&Rows::text);
  configuration.runtime = row.text();
  configuration.dtype = row.text();
  configuration.batch_size = row.whole();
  configuration.threads = static_cast<int>(row.whole());
  configuration.device = row.word<Device>();
  return series;
}

Measurement read_measurement(Rows& row) {
  Measurement read;
  read.position = {row.whole(), row.whole()};
  read.run = row.text();
  read.branch = row.unless_null(&Rows::text);
  read.pull_request = row.unless_null(&Rows::whole);
  for (const Side side : both_sides) read.commits[side] = row.text();
  read.runner = row.whole();
  read.verdict = row.word<Verdict>();
  for (double* number : {&read.seconds.base, &read.seconds.head, &read.change.centre, &read.change.scale,
                         &read.change.degrees_of_freedom, &read.low, &read.high, &read.band})
    *number = row.number();
  return read;
}

Runner read_runner(Rows& row) {
  Runner runner;
  runner.id = row.whole();
  runner.machine.cpu = row.text();
  runner.machine.cores = static_cast<int>(row.whole());
  runner.machine.memory_bytes = row.whole() * gibibyte;
  runner.machine.gpu = row.unless_null(&Rows::text);
  runner.machine.labels = split(row.text(), ',');
  runner.price_an_hour = row.unless_null(&Rows::number);
  return runner;
}

Id note_runner(sqlite::Connection& database, const Machine& machine) {
  const std::string gpu = machine.gpu.value_or("");
  const std::string labels = fmt::format("{}", fmt::join(machine.labels, ","));
  // Machines of one kind differ by what their kernels reserve.
  const sqlite::Connection::Values values{machine.cpu, machine.cores,
                                          (machine.memory_bytes + gibibyte - 1) / gibibyte, gpu, labels};
  const auto known = database.find(
      "SELECT id FROM runners WHERE (cpu, cores, memory_gib, gpu, labels) = (?, ?, ?, ?, ?)", values);
  return known ? *known : database.insert("INSERT INTO runners VALUES (NULL, ?, ?, ?, ?, ?, NULL)", values);
}

/// A row that was skipped starts no series.
std::optional<Id> note_series(sqlite::Connection& database, Id repository, const NewRun::Entry& entry) {
  const Configuration& row = entry.series.configuration;
  const std::string key = row.key();
  const auto known = database.find("SELECT id FROM series WHERE (repository, key, metric) = (?, ?, ?)",
                                   {repository, key, entry.series.metric});
  if (known || entry.measurement.verdict == Verdict::skipped) return known;
  return database.insert("INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                         {repository, key, entry.series.metric, row.workload, row.case_name, row.runtime,
                          row.dtype, row.batch_size, row.threads, row.device});
}

}  // namespace

void SqliteStore::add_history(Connection& database, const NewRun& run, Id repository, Id id) {
  const UnixTime time = run.run.position.time;
  std::vector<Id> runners;
  for (const auto& [machine, noise] : run.hosts) {
    runners.push_back(note_runner(database, machine));
    database.execute("INSERT INTO hosts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                     {repository, runners.back(), time, id, noise});
  }
  for (const NewRun::Entry& entry : run.entries) {
    const auto series = note_series(database, repository, entry);
    if (!series) continue;
    const Measurement& one = entry.measurement;
    database.execute("INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {series, run.run.is_merge, time, id, runners.at(static_cast<std::size_t>(one.runner)),
                      one.verdict, one.seconds.base, one.seconds.head, one.change.centre, one.change.scale,
                      one.change.degrees_of_freedom, one.low, one.high, one.band});
  }
}

std::vector<Series> SqliteStore::list_series(Id repository) {
  return reader()->list(read_series, select_series("WHERE repository = ? ORDER BY id"), {repository});
}

std::optional<Series> SqliteStore::find_series(Id id) {
  return reader()->first(read_series, select_series("WHERE id = ?"), {id});
}

std::vector<Measurement> SqliteStore::list_measurements(Id series, bool only_merges, const Page& page) {
  const Loan database = reader();
  const auto list = [&](bool are_merges) {
    return database->list(
        read_measurement,
        "SELECT m.time, run, uuid, branch, pull_request, runs.base, runs.head, runner, verdict, m.base, "
        "m.head, centre, "
        "scale, degrees_of_freedom, low, high, band FROM measurements m CROSS JOIN runs ON runs.id = run "
        "WHERE series = ? AND m.is_merge = ? AND (m.time, run) < (?, ?) ORDER BY m.time DESC, run DESC LIMIT "
        "?",
        {series, are_merges, end_of(page).time, end_of(page).run, page.limit});
  };
  std::vector<Measurement> found = list(true);
  if (only_merges) return found;
  std::ranges::move(list(false), std::back_inserter(found));
  std::ranges::sort(found, std::greater(), &Measurement::position);
  found.resize(std::min(found.size(), page.limit));
  return found;
}

std::vector<Runner> SqliteStore::list_runners() {
  return reader()->list(
      read_runner,
      "SELECT id, cpu, cores, memory_gib, nullif(gpu, ''), labels, price FROM runners ORDER BY id");
}

std::map<Id, RunnerUse> SqliteStore::runner_uses(const std::vector<Id>& repositories) {
  const Loan database = reader();
  std::map<Id, RunnerUse> uses;
  for (const Id repository : repositories) {
    for (Rows used = database->query("SELECT runner, runs FROM runner_uses WHERE repository = ? AND runs > 0",
                                     {repository});
         used.next();) {
      const Id runner = used.whole();
      RunnerUse& use = uses[runner];
      use.runs += used.whole();
      for (Rows host = database->query(
               "SELECT time, noise FROM hosts WHERE repository = ? AND runner = ? ORDER BY time DESC LIMIT ?",
               {repository, runner, runs_for_noise});
           host.next();) {
        use.latest = std::max(use.latest, host.whole());
        if (const auto noise = host.unless_null(&Rows::number)) use.noises.push_back(*noise);
      }
    }
  }
  return uses;
}

void SqliteStore::set_price(Id runner, std::optional<double> price_an_hour) {
  write("UPDATE runners SET price = ? WHERE id = ?", {price_an_hour, runner});
}

}  // namespace kernel_gate::store
