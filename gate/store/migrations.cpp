#include "gate/store/migrations.hpp"

#include <fmt/format.h>

#include "gate/result/usage_error.hpp"

namespace kernel_gate::store {
namespace {

std::size_t checked_version(sql::Connection& database, std::size_t latest, const std::string& name) {
  const auto version = database.version();
  if (!version) throw UsageError(fmt::format("{} is another program's database. Name an empty one.", name));
  if (*version > latest) {
    throw UsageError(fmt::format(
        "{} has format version {}, and this kernel-gate reads up to {}. Upgrade it; nothing was changed.",
        name, *version, latest));
  }
  return *version;
}

}  // namespace

const std::vector<std::string>& released_migrations() {
  static const std::vector<std::string> scripts{
#include "001.sql.inc"
      ,
#include "002.sql.inc"
      ,
#include "003.sql.inc"
  };
  return scripts;
}

void migrate(sql::Connection& database, const std::vector<std::string>& migrations, const std::string& name) {
  if (checked_version(database, migrations.size(), name) == migrations.size()) return;
  try {
    database.begin(sql::Access::write);
    for (auto next = checked_version(database, migrations.size(), name); next < migrations.size(); ++next)
      database.migrate(migrations[next], next + 1);
    database.execute("COMMIT");
  } catch (...) {
    database.roll_back();
    throw;
  }
}

}  // namespace kernel_gate::store
