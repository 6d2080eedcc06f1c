// Series, their measurements, and runners.
#include <fmt/format.h>

#include <algorithm>

#include "gate/store/writing.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::store {
namespace {

using sql::Rows;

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

Id note_runner(sql::Connection& database, const Machine& machine) {
  const std::string gpu = machine.gpu.value_or("");
  const std::string labels = fmt::format("{}", fmt::join(machine.labels, ","));
  // Machines of one kind differ by what their kernels reserve.
  const sql::Values values{machine.cpu, machine.cores, (machine.memory_bytes + gibibyte - 1) / gibibyte, gpu,
                           labels};
  const auto known = database.find(
      "SELECT id FROM runners WHERE (cpu, cores, memory_gib, gpu, labels) = (?, ?, ?, ?, ?)", values);
  return known ? *known
               : database.insert(
                     "INSERT INTO runners (cpu, cores, memory_gib, gpu, labels) VALUES (?, ?, ?, ?, ?)",
                     values);
}

/// A row that was skipped starts no series.
std::optional<Id> note_series(sql::Connection& database, Id repository, const NewRun::Entry& entry) {
  const Configuration& row = entry.series.configuration;
  const std::string key = row.key();
  const auto known = database.find("SELECT id FROM series WHERE (repository, key, metric) = (?, ?, ?)",
                                   {repository, key, entry.series.metric});
  if (known || entry.measurement.verdict == Verdict::skipped) return known;
  return database.insert(
      "INSERT INTO series (repository, key, metric, workload, case_name, runtime, dtype, batch_size, "
      "threads, device) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {repository, key, entry.series.metric, row.workload, row.case_name, row.runtime, row.dtype,
       row.batch_size, row.threads, row.device});
}

}  // namespace

void add_history(sql::Connection& database, const NewRun& run, Id repository, Id id) {
  const UnixTime time = run.run.position.time;
  std::vector<Id> runners;
  for (const auto& [machine, noise] : run.hosts) {
    runners.push_back(note_runner(database, machine));
    if (!database.find("INSERT INTO hosts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING run",
                       {repository, runners.back(), time, id, noise}))
      continue;
    database.execute(
        "INSERT INTO runner_uses VALUES (?, ?, 1) ON CONFLICT (repository, runner) DO UPDATE SET runs = "
        "runner_uses.runs + 1",
        {repository, runners.back()});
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

void remove_history(sql::Connection& database, const Run& run) {
  const auto [time, id] = run.position;
  database.execute(
      "DELETE FROM measurements WHERE series IN (SELECT id FROM series WHERE repository = ?) AND is_merge = "
      "? AND time = ? AND run = ?",
      {run.repository, run.is_merge, time, id});
  for (const Id runner :
       database.list(+[](Rows& row) { return row.whole(); },
                     "DELETE FROM hosts WHERE repository = ?1 AND time = ?2 AND run = ?3 AND runner IN "
                     "(SELECT runner FROM runner_uses WHERE repository = ?1) RETURNING runner",
                     {run.repository, time, id}))
    database.execute("UPDATE runner_uses SET runs = runs - 1 WHERE repository = ? AND runner = ?",
                     {run.repository, runner});
}

std::vector<Series> Store::list_series(Id repository) {
  return reader()->list(read_series, select_series("WHERE repository = ? ORDER BY id"), {repository});
}

std::optional<Series> Store::find_series(Id id) {
  return reader()->first(read_series, select_series("WHERE id = ?"), {id});
}

std::vector<Measurement> Store::list_measurements(Id series, bool only_merges, const Page& page) {
  const Loan database = reader();
  const auto list = [&](bool are_merges) {
    return database->list(
        read_measurement,
        "SELECT m.time, run, uuid, branch, pull_request, runs.base, runs.head, runner, verdict, m.base, "
        "m.head, centre, "
        "scale, degrees_of_freedom, low, high, band FROM measurements m CROSS JOIN runs WHERE runs.id = run "
        "AND "
        "series = ? AND m.is_merge = ? AND (m.time, run) < (?, ?) ORDER BY m.time DESC, run DESC LIMIT ?",
        {series, are_merges, page.end().time, page.end().run, page.limit});
  };
  std::vector<Measurement> found = list(true);
  if (only_merges) return found;
  std::ranges::move(list(false), std::back_inserter(found));
  std::ranges::sort(found, std::greater(), &Measurement::position);
  found.resize(std::min(found.size(), page.limit));
  return found;
}

std::vector<Runner> Store::list_runners() {
  return reader()->list(
      read_runner,
      "SELECT id, cpu, cores, memory_gib, nullif(gpu, ''), labels, price FROM runners ORDER BY id");
}

std::map<Id, RunnerUse> Store::runner_uses(const std::vector<Id>& repositories) {
  const Loan database = reader();
  std::map<Id, RunnerUse> uses;
  for (const Id repository : repositories) {
    for (const auto used = database->query(
             "SELECT runner, runs FROM runner_uses WHERE repository = ? AND runs > 0", {repository});
         used->next();) {
      const Id runner = used->whole();
      RunnerUse& use = uses[runner];
      use.runs += used->whole();
      for (const auto host = database->query(
               "SELECT time, noise FROM hosts WHERE repository = ? AND runner = ? ORDER BY time DESC LIMIT ?",
               {repository, runner, runs_for_noise});
           host->next();) {
        use.latest = std::max(use.latest, host->whole());
        if (const auto noise = host->unless_null(&Rows::number)) use.noises.push_back(*noise);
      }
    }
  }
  return uses;
}

void Store::set_price(Id runner, std::optional<double> price_an_hour) {
  write("UPDATE runners SET price = ? WHERE id = ?", {price_an_hour, runner});
}

}  // namespace kernel_gate::store
