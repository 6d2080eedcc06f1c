#include <fmt/format.h>
#include <sqlite3.h>

#include <map>

#include "gate/store/sql.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate::store::sql {
namespace {

// Another process, such as `token create`, may be writing.
constexpr int patience_milliseconds = 10'000;
constexpr std::int64_t application_id = 0x6B676174;  // "kgat"

StoreError::Kind kind_of(int code) {
  // A quota, or a limit on the size of files, shows as a failed write.
  if (code == SQLITE_FULL || code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_SHMSIZE)
    return StoreError::Kind::full;
  return code == SQLITE_BUSY ? StoreError::Kind::busy : StoreError::Kind::other;
}

void check(int status, sqlite3* database) {
  if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
    throw StoreError(kind_of(sqlite3_extended_errcode(database)), sqlite3_errmsg(database));
}

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(double number) const { return sqlite3_bind_double(statement, index, number); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.empty() ? "" : blob.bytes.data(),
                               blob.bytes.size(), SQLITE_STATIC);
  }
};

class SqliteRows final : public Rows {
 public:
  explicit SqliteRows(sqlite3_stmt* statement) : statement_(statement) {}
  ~SqliteRows() override {
    sqlite3_reset(statement_);
    sqlite3_clear_bindings(statement_);
  }

 private:
  bool step() override {
    const int status = sqlite3_step(statement_);
    check(status, sqlite3_db_handle(statement_));
    return status == SQLITE_ROW;
  }

  Value at(int column) override {
    const int type = sqlite3_column_type(statement_, column);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement_, column);
    if (type == SQLITE_FLOAT) return sqlite3_column_double(statement_, column);
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    const std::string_view bytes(start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
    Value read = Blob{bytes};
    if (type == SQLITE_TEXT) read.held = bytes;
    return read;
  }

  sqlite3_stmt* statement_;
};

class Sqlite final : public Connection {
 public:
  explicit Sqlite(const fs::path& file) {
    const bool has_log = entry_exists(file.string() + "-wal");
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    check(status, opened);
    sqlite3_busy_timeout(opened, patience_milliseconds);
    // A file that turns out not to be ours must stay as it is, and closing would move its log into it.
    set_checkpoint_on_close(!has_log);
  }

  std::unique_ptr<Rows> query(const std::string& sql, const Values& values) override {
    auto& statement = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
    if (!statement) {
      sqlite3_stmt* prepared = nullptr;
      check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr), database_.get());
      statement.reset(prepared);
    }
    auto rows = std::make_unique<SqliteRows>(statement.get());
    int index = 0;
    for (const Value& value : values)
      check(std::visit(Binder{statement.get(), ++index}, value.held), database_.get());
    return rows;
  }

  void begin(Access access) override {
    if (!is_set_up_) {
      set_checkpoint_on_close(true);
      run_script(
          "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864");
      is_set_up_ = true;
    }
    execute(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
  }

  void roll_back() noexcept override {
    if (sqlite3_get_autocommit(database_.get()) == 0)
      sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }

  UnixTime now() override { return current_time(); }

  std::optional<std::size_t> version() override {
    // In one statement, as another process may be migrating.
    return find(
        "SELECT user_version FROM pragma_application_id, pragma_user_version "
        "WHERE application_id = ? OR NOT EXISTS (SELECT 1 FROM sqlite_master)",
        {application_id});
  }

  void migrate(const std::string& script, std::size_t version) override {
    run_script(script);
    run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, version));
  }

 private:
  void run_script(const std::string& sql) {
    check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr), database_.get());
  }
  void set_checkpoint_on_close(bool is_on) {
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_on ? 0 : 1, nullptr);
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
  bool is_set_up_ = false;
};

}  // namespace

std::unique_ptr<Connection> open_sqlite(const fs::path& file) {
  return std::make_unique<Sqlite>(file);
}

}  // namespace kernel_gate::store::sql
