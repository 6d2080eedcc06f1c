#pragma once

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <variant>

#include "gate/store/records.hpp"

namespace kernel_gate::store {

/// Whatever was being changed is as it was before.
struct StoreError : std::runtime_error {
  enum class Kind { full, busy, other };

  StoreError(Kind error_kind, const std::string& message) : std::runtime_error(message), kind(error_kind) {}

  Kind kind;
};

}  // namespace kernel_gate::store

// What SQLite and PostgreSQL have in common. Statements are written for SQLite, in words that both know, and
// values reach them only as parameters.
namespace kernel_gate::store::sql {

struct Blob {
  std::string_view bytes;
};

/// Enums are stored by their names. Text must outlive the statement that it is given to.
struct Value {
  Value() = default;
  Value(std::integral auto number) : held(static_cast<std::int64_t>(number)) {}
  Value(double number) : held(number) {}
  Value(const std::string& text) : held(std::string_view(text)) {}
  Value(Blob blob) : held(blob) {}
  template <typename Enum>
  requires std::is_enum_v<Enum> Value(Enum word) : held(name_of(word)) {}
  template <typename T>
  Value(const std::optional<T>& value) {
    if (value) held = Value(*value).held;
  }

  std::variant<std::monostate, std::int64_t, double, std::string_view, Blob> held;
};
using Values = std::vector<Value>;

/// A statement's rows. Each reader takes the next column, and gives 0 or no text for a null.
class Rows {
 public:
  Rows() = default;
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  bool next() {
    column_ = 0;
    return step();
  }
  /// It lasts until the next row.
  Value value() { return at(column_++); }
  std::int64_t whole();
  bool flag() { return whole() != 0; }
  double number();
  std::string text();
  template <typename Enum>
  Enum word() {
    return from_name<Enum>(text()).value();
  }
  template <typename T>
  std::optional<T> unless_null(T (Rows::*read)()) {
    return skip_null() ? std::nullopt : std::optional((this->*read)());
  }

 private:
  virtual bool step() = 0;
  virtual Value at(int column) = 0;
  bool skip_null();

  int column_ = 0;
};

enum class Access {
  read,   ///< It sees one state of the database, and keeps nobody waiting.
  write,  ///< Only one at a time, in all processes. Its commit waits for the disk.
};

/// For one thread at a time. All throw StoreError.
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  virtual std::unique_ptr<Rows> query(const std::string& sql, const Values& values) = 0;
  virtual void begin(Access access) = 0;
  /// Ends a transaction that is still open, undoing it.
  virtual void roll_back() noexcept = 0;
  /// By a clock that all servers of the database share.
  virtual UnixTime now() = 0;

  /// How many migrations it has had. Empty if it is another program's.
  virtual std::optional<std::size_t> version() = 0;
  /// Runs one, and makes `version` the database's.
  virtual void migrate(const std::string& script, std::size_t version) = 0;

  void execute(const std::string& sql, const Values& values = {}) { query(sql, values)->next(); }
  /// The first column of the first row.
  std::optional<std::int64_t> find(const std::string& sql, const Values& values = {});
  /// Gives the new row's id.
  Id insert(const std::string& sql, const Values& values) {
    return find(sql + " RETURNING id", values).value();
  }

  template <typename Record>
  std::vector<Record> list(Record (*read)(Rows&), const std::string& sql, const Values& values = {}) {
    std::vector<Record> records;
    for (const auto rows = query(sql, values); rows->next();) records.push_back(read(*rows));
    return records;
  }

  template <typename Record>
  std::optional<Record> first(Record (*read)(Rows&), const std::string& sql, const Values& values) {
    const auto rows = query(sql, values);
    return rows->next() ? std::optional(read(*rows)) : std::nullopt;
  }
};

/// The file must exist.
std::unique_ptr<Connection> open_sqlite(const std::filesystem::path& file);
/// libpq is opened on first use, so that the gate runs without it elsewhere.
std::unique_ptr<Connection> open_postgres(const std::string& url);

}  // namespace kernel_gate::store::sql
