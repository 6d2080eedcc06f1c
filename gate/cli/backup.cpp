// `backup` and `export`, which work beside a running server.
#include <fmt/format.h>

#include <fstream>

#include "gate/cli/console.hpp"
#include "gate/cli/data_folder.hpp"
#include "gate/dashboard/csv.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/files.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

using Repositories = std::vector<store::Repository>;

ExitCode back_up(const Arguments& arguments) {
  const std::string file = arguments.one("FILE").value();
  if (database_url(arguments)) throw UsageError("`backup` copies SQLite. For PostgreSQL, use pg_dump.");
  open_store(arguments, store::IfAbsent::refuse)->back_up(file);
  print(stdout,
        fmt::format("Wrote {}. To restore it, copy it into an empty folder as dashboard.sqlite.\n", file));
  return ExitCode::passed;
}

/// Gives how many there were.
template <typename List, typename Take>
std::size_t take_all_pages(const List& list, const Take& take) {
  std::size_t count = 0;
  store::Page page{500};
  for (auto records = list(page); !records.empty(); records = list(page)) {
    throw_if_interrupted();
    for (const auto& record : records) take(record);
    count += records.size();
    page.before = records.back().position;
  }
  return count;
}

std::size_t export_results(store::Store& store, const Repositories& repositories, const fs::path& folder) {
  store::RunFilter filter;
  for (const store::Repository& repository : repositories) filter.repositories.push_back(repository.id);
  return take_all_pages([&](const store::Page& page) { return store.list_runs(filter, page); },
                        [&](const store::Run& run) {
                          if (const auto document = store.read_document(run))
                            write_output_file(folder / (run.id + ".json"), *document);
                        });
}

std::size_t export_table(store::Store& store, const Repositories& repositories, const fs::path& path) {
  require_writable(path);
  std::ofstream file(path);
  file << dashboard::csv_header();
  std::map<store::Id, Machine> machines;
  const auto machine_of = [&](store::Id runner) -> const Machine& {
    for (const store::Runner& known :
         machines.contains(runner) ? std::vector<store::Runner>{} : store.list_runners())
      machines[known.id] = known.machine;
    return machines.at(runner);
  };
  std::size_t count = 0;
  for (const store::Repository& repository : repositories) {
    for (const store::Series& series : store.list_series(repository.id)) {
      count += take_all_pages(
          [&](const store::Page& page) { return store.list_measurements(series.id, false, page); },
          [&](const store::Measurement& one) {
            file << dashboard::csv_line(repository, series, one, machine_of(one.runner));
          });
    }
  }
  if (!file.flush())
    throw UsageError(fmt::format("Cannot write all of {}. Check the free space.", path.string()));
  return count;
}

ExitCode export_data(const Arguments& arguments) {
  const auto folder = arguments.one("--results");
  const auto table = arguments.one("--csv");
  if (!folder && !table) throw UsageError("Pass --results FOLDER, --csv FILE or both.");
  const auto store = open_store(arguments, store::IfAbsent::refuse);
  Repositories repositories = store->list_repositories(std::nullopt);
  if (const auto name = arguments.one("--repository")) {
    std::erase_if(repositories,
                  [&](const store::Repository& one) { return lower_case(one.name) != lower_case(*name); });
    if (repositories.empty())
      throw UsageError(
          fmt::format("No repository is named '{}'. The dashboard's first page lists them.", *name));
  }
  if (folder)
    print(stderr,
          fmt::format("Wrote {} to {}.\n",
                      format_count(export_results(*store, repositories, *folder), "result"), *folder));
  if (table)
    print(stderr,
          fmt::format("Wrote {} to {}.\n",
                      format_count(export_table(*store, repositories, *table == "-" ? "/dev/stdout" : *table),
                                   "measurement"),
                      *table));
  return ExitCode::passed;
}

}  // namespace

Subcommand backup_command() {
  return {
      "backup",
      "Copy the dashboard's database, also while it is being served",
      {{"FILE", "FILE", "The copy, which is replaced whole or not at all"}, data_option(), database_option()},
      back_up};
}

Subcommand export_command() {
  return {
      "export",
      "Write the dashboard's results as files",
      {data_option(),
       database_option(),
       {"--results", "FOLDER", "One JSON file a run, as it was uploaded; `upload FOLDER` sends them again"},
       {"--csv", "FILE", "One line a measurement; - for standard output"},
       {"--repository", "NAME", "Only this one"}},
      export_data};
}

}  // namespace kernel_gate
