#include "gate/store/migrations.hpp"

#include <fmt/format.h>

#include "gate/result/usage_error.hpp"

namespace kernel_gate::store {
namespace {

constexpr std::int64_t application_id = 0x6B676174;  // "kgat"

std::size_t checked_version(sqlite::Connection& database, std::size_t latest, const std::string& name) {
  // In one statement, as another process may be migrating.
  sqlite::Rows state = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version");
  state.next();
  const bool is_ours = state.whole() == application_id;
  const auto version = static_cast<std::size_t>(state.whole());
  if (!is_ours && state.whole() > 0)
    throw UsageError(fmt::format("{} is another program's database. Pass another folder as --data.", name));
  if (version > latest) {
    throw UsageError(fmt::format(
        "{} has format version {}, and this kernel-gate reads up to {}. Upgrade it; nothing was changed.",
        name, version, latest));
  }
  return version;
}

}  // namespace

const std::vector<std::string>& released_migrations() {
  static const std::vector<std::string> scripts{
#include "001.sql.inc"
      ,
#include "002.sql.inc"
  };
  return scripts;
}

void migrate(sqlite::Connection& database, const std::vector<std::string>& migrations,
             const std::string& name) {
  if (checked_version(database, migrations.size(), name) == migrations.size()) return;
  try {
    database.execute("BEGIN IMMEDIATE");
    for (auto next = checked_version(database, migrations.size(), name); next < migrations.size(); ++next)
      database.execute_script(migrations[next]);
    database.execute_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                        application_id, migrations.size()));
  } catch (...) {
    database.roll_back();
    throw;
  }
}

}  // namespace kernel_gate::store
