#pragma once

#include "gate/store/sql.hpp"

namespace kernel_gate::store {

/// The scripts of migrations/. A database's version is the number that it has had.
const std::vector<std::string>& released_migrations();

/// Applies those that it lacks, all or none. Throws UsageError, before any write, if it is newer than they
/// are, or another program's.
void migrate(sql::Connection& database, const std::vector<std::string>& migrations, const std::string& name);

}  // namespace kernel_gate::store
