#include "gate/store/migrations.hpp"

#include "tests/support/reports.hpp"

namespace kernel_gate::store {
namespace {

TEST(Migrations, OnlyTheMissingOnesRunAndAllOrNone) {
  const auto connection = sql::open_sqlite(":memory:");
  sql::Connection& database = *connection;
  std::vector<std::string> scripts{"CREATE TABLE t (n); INSERT INTO t VALUES (1)"};
  const auto state = [&] {
    return database.find("SELECT 100 * user_version + n FROM t, pragma_user_version");
  };
  migrate(database, scripts, "d");
  scripts.insert(scripts.end(), {"UPDATE t SET n = n + 1", "no such statement"});
  EXPECT_THROW(migrate(database, scripts, "d"), StoreError);
  EXPECT_EQ(state(), 101);
  scripts.back() = "UPDATE t SET n = n * 10";
  migrate(database, scripts, "d");
  migrate(database, scripts, "d");
  EXPECT_EQ(state(), 320);
  scripts.pop_back();
  EXPECT_TRUE(contains(usage_error_of([&] { migrate(database, scripts, "d"); }), "d has format version 3"));
}

}  // namespace
}  // namespace kernel_gate::store
