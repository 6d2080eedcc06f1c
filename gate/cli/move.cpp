#include <fmt/format.h>

#include "gate/cli/console.hpp"
#include "gate/cli/data_folder.hpp"
#include "gate/hosting/workers.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate {
namespace {

ExitCode move_database(const Arguments& arguments) {
  const auto url = database_url(arguments);
  if (!url)
    throw UsageError("Name an empty PostgreSQL database, as in --database postgresql://user@host/name.");
  const std::filesystem::path folder = data_folder(arguments);
  const auto source = store::open_sqlite_store(folder, store::IfAbsent::refuse);
  const Descriptor lock = hosting::try_to_hold(folder);
  if (!lock)
    throw UsageError(
        "A server is using that folder, and what it stored from now on would be left behind. Stop it first.");
  const auto rows = static_cast<std::size_t>(source->copy_into(*store::open_postgres_store(*url)));
  print(stdout, fmt::format("Copied {}. Start the server with --database, and delete {} once it works.\n",
                            format_count(rows, "row"), store::sqlite_file(folder).string()));
  return ExitCode::passed;
}

}  // namespace

Subcommand move_command() {
  return {"move",
          "Copy the server's whole database from SQLite into PostgreSQL",
          {data_option(), database_option()},
          move_database};
}

}  // namespace kernel_gate
