// Backups, and the move from SQLite to PostgreSQL.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "gate/result/usage_error.hpp"
#include "gate/store/store.hpp"
#include "gate/system/files.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate::store {
namespace {

void flush_to_disk(const fs::path& path) {
  const Descriptor entry(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (fsync(entry.get()) != 0) throw_system_error("flush " + path.string());
}

std::string read_text(sql::Rows& row) {
  return row.text();
}

/// Rows on their way into a table, several to a statement.
class Batch {
 public:
  Batch(sql::Connection& target, std::string table, std::vector<std::string> columns)
      : target_(target), table_(std::move(table)), columns_(std::move(columns)) {}

  void add(sql::Rows& row) {
    constexpr std::size_t most_values = 4000;
    constexpr std::size_t most_bytes = std::size_t{8} << 20U;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      sql::Value& value = values_.emplace_back(row.value());
      if (auto* text = std::get_if<std::string_view>(&value.held)) keep(*text);
      if (auto* blob = std::get_if<sql::Blob>(&value.held)) keep(blob->bytes);
    }
    if (values_.size() >= most_values || bytes_ >= most_bytes) send();
  }

  void send() {
    if (values_.empty()) return;
    throw_if_interrupted();
    const std::string row = fmt::format("({})", fmt::join(std::vector<char>(columns_.size(), '?'), ","));
    target_.execute(fmt::format("INSERT INTO {} ({}) VALUES {}", table_, fmt::join(columns_, ","),
                                fmt::join(std::vector(values_.size() / columns_.size(), row), ",")),
                    values_);
    values_.clear();
    kept_.clear();
    bytes_ = 0;
  }

 private:
  void keep(std::string_view& bytes) {
    bytes = kept_.emplace_back(bytes);
    bytes_ += bytes.size();
  }

  sql::Connection& target_;
  std::string table_;
  std::vector<std::string> columns_;
  sql::Values values_;
  std::deque<std::string> kept_;
  std::size_t bytes_ = 0;
};

std::int64_t copy_table(sql::Connection& source, sql::Connection& target, const std::string& table) {
  // The migrations put one row into each of these.
  const bool is_seeded = table == "teams" || table == "server";
  if (target.find("SELECT count(*) FROM " + table) > (is_seeded ? 1 : 0))
    throw UsageError("The PostgreSQL database is in use already. Name an empty one; nothing was changed.");
  target.execute("DELETE FROM " + table);
  const auto columns = source.list(read_text, "SELECT name FROM pragma_table_info(?)", {table});
  Batch batch(target, table, columns);
  std::int64_t count = 0;
  for (const auto rows = source.query(fmt::format("SELECT {} FROM {}", fmt::join(columns, ","), table), {});
       rows->next(); ++count)
    batch.add(*rows);
  batch.send();
  // The id of a deleted row is never used again.
  if (const auto latest = source.find("SELECT seq FROM sqlite_sequence WHERE name = ? AND seq > 0", {table}))
    target.execute("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", {table, latest});
  target.execute("ANALYZE " + table);
  return count;
}

}  // namespace

void Store::back_up(const fs::path& file) {
  const std::string own = reader()->first(read_text, "SELECT file FROM pragma_database_list", {}).value();
  require_writable(file);
  if (!is_replaceable(file) || fs::weakly_canonical(file).string().starts_with(fs::canonical(own).string()))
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

std::int64_t Store::copy_into(Store& target) {
  std::int64_t count = 0;
  // As a writer, so that nothing arrives meanwhile and is left behind.
  write([&](Connection& source) {
    target.write([&](Connection& empty) {
      for (const std::string& table : source.list(
               read_text, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"))
        count += copy_table(source, empty, table);
    });
  });
  return count;
}

}  // namespace kernel_gate::store
