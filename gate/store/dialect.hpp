#pragma once

#include <string>

// The store's SQL, as PostgreSQL takes it. There is one schema and one set of statements for both databases.
namespace kernel_gate::store::sql {

/// `?` and `?2` become `$1` and `$2`, and the choice of an index is left to the planner.
std::string statement_for_postgres(const std::string& sql);

/// With PostgreSQL's types. Triggers are left out: the third migration drops them all.
std::string migration_for_postgres(std::string script);

}  // namespace kernel_gate::store::sql
