// Opening, and transactions.
#include "gate/store/store.hpp"

#include <fmt/format.h>

#include "gate/result/usage_error.hpp"
#include "gate/store/migrations.hpp"
#include "gate/system/files.hpp"
#include "gate/system/secrets.hpp"

namespace kernel_gate::store {

Store::Store(Connector connect, const std::string& name) : connect_(std::move(connect)), writer_(connect_()) {
  migrate(*writer_, released_migrations(), name);
  // Only a connection that has begun a transaction tidies SQLite's log away as it closes.
  writer_->begin(sql::Access::read);
  writer_->roll_back();
}

void Store::write(const std::function<void(Connection&)>& change) {
  const std::lock_guard lock(writing_);
  try {
    writer_->begin(sql::Access::write);
    change(*writer_);
    writer_->execute("COMMIT");
  } catch (...) {
    writer_->roll_back();
    throw;
  }
}

void Store::write(const std::string& sql, const sql::Values& values) {
  write([&](Connection& database) { database.execute(sql, values); });
}

Store::Loan Store::idle_connection() {
  std::unique_ptr<Connection> idle;
  if (const std::lock_guard lock(lending_); !idle_readers_.empty()) {
    idle = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  return {idle ? idle.release() : connect_().release(), [this](Connection* connection) {
            connection->roll_back();
            const std::lock_guard returning(lending_);
            idle_readers_.emplace_back(connection);
          }};
}

Store::Loan Store::reader() {
  Loan loan = idle_connection();
  loan->begin(sql::Access::read);
  return loan;
}

fs::path sqlite_file(const fs::path& folder) {
  return fs::absolute(folder) / "dashboard.sqlite";
}

std::unique_ptr<Store> open_sqlite_store(const fs::path& folder, IfAbsent if_absent) {
  const fs::path file = sqlite_file(folder);
  if (!entry_exists(file)) {
    if (if_absent == IfAbsent::refuse)
      throw UsageError(
          fmt::format("There is no {}. Pass the folder that `serve` uses as --data.", file.string()));
    require_writable(file);
    create_private_file(file);
  }
  try {
    return std::make_unique<Store>([file] { return sql::open_sqlite(file); }, file);
  } catch (const StoreError& error) {
    throw UsageError(
        fmt::format("Cannot open {}: {}. Check its permissions and the free space, or restore a backup.",
                    file.string(), error.what()));
  }
}

std::unique_ptr<Store> open_postgres_store(const std::string& url) {
  try {
    return std::make_unique<Store>([url] { return sql::open_postgres(url); }, "What --database names");
  } catch (const StoreError& error) {
    throw UsageError(
        fmt::format("Cannot open the database: {}. Check --database, and that its user may create tables.",
                    redact(error.what())));
  }
}

}  // namespace kernel_gate::store
