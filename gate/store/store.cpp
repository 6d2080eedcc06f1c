// Opening, transactions and backups.
#include "gate/store/sqlite_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "gate/result/usage_error.hpp"
#include "gate/store/migrations.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate::store {
namespace {

/// Only its owner can read it.
void create_private_file(const fs::path& file) {
  if (!Descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) && errno != EEXIST)
    throw UsageError(
        fmt::format("Cannot create {}: {}. Choose another path.", file.string(), std::strerror(errno)));
}

void flush_to_disk(const fs::path& path) {
  const Descriptor entry(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (fsync(entry.get()) != 0) throw_system_error("flush " + path.string());
}

}  // namespace

SqliteStore::SqliteStore(fs::path file) : file_(std::move(file)), writer_(file_) {
  const bool has_log = entry_exists(file_.string() + "-wal");
  try {
    migrate(writer_, released_migrations(), file_);
  } catch (const UsageError&) {
    if (has_log) writer_.leave_files_alone();
    throw;
  }
  // FULL makes a commit wait for the disk.
  writer_.execute_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864");
}

void SqliteStore::write(const std::function<void(Connection&)>& change) {
  const std::lock_guard lock(writing_);
  try {
    writer_.execute("BEGIN IMMEDIATE");
    change(writer_);
    writer_.execute("COMMIT");
  } catch (...) {
    writer_.roll_back();
    throw;
  }
}

void SqliteStore::write(const std::string& sql, const Connection::Values& values) {
  write([&](Connection& database) { database.execute(sql, values); });
}

SqliteStore::Loan SqliteStore::idle_connection() {
  const std::lock_guard lock(lending_);
  if (idle_readers_.empty()) idle_readers_.push_back(std::make_unique<Connection>(file_));
  Loan loan(idle_readers_.back().release(), [this](Connection* connection) {
    connection->roll_back();
    const std::lock_guard returning(lending_);
    idle_readers_.emplace_back(connection);
  });
  idle_readers_.pop_back();
  return loan;
}

SqliteStore::Loan SqliteStore::reader() {
  Loan loan = idle_connection();
  loan->execute("BEGIN");
  return loan;
}

void SqliteStore::back_up(const fs::path& file) {
  require_writable(file);
  if (!is_replaceable(file) || fs::weakly_canonical(file).string().starts_with(fs::canonical(file_).string()))
    throw UsageError(fmt::format("A backup cannot replace {}. Name a new file.", file.string()));
  const std::string partial = fmt::format("{}.{}.partial", fs::absolute(file).string(), getpid());
  create_private_file(partial);
  try {
    idle_connection()->execute("VACUUM INTO ?", {partial});
    flush_to_disk(partial);
    fs::rename(partial, file);
    flush_to_disk(fs::path(partial).parent_path());
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
}

std::unique_ptr<Store> open_store(const fs::path& folder, IfAbsent if_absent) {
  const fs::path file = fs::absolute(folder) / "dashboard.sqlite";
  if (!entry_exists(file)) {
    if (if_absent == IfAbsent::refuse)
      throw UsageError(
          fmt::format("There is no {}. Pass the folder that `serve` uses as --data.", file.string()));
    require_writable(file);
    create_private_file(file);
  }
  try {
    return std::make_unique<SqliteStore>(file);
  } catch (const StoreError& error) {
    throw UsageError(
        fmt::format("Cannot open {}: {}. Check its permissions and the free space, or restore a backup.",
                    file.string(), error.what()));
  }
}

}  // namespace kernel_gate::store
