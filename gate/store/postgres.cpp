#include <endian.h>
#include <fmt/format.h>
#include <libpq-fe.h>
#include <utf8.h>

#include <bit>
#include <cstring>
#include <deque>
#include <map>

#include "gate/store/dialect.hpp"
#include "gate/store/sql.hpp"
#include "gate/system/shared_library.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::store::sql {
namespace {

void* open_libpq() {
  static void* const library = dlopen("libpq.so.5", RTLD_NOW);
  if (library == nullptr)
    throw StoreError(StoreError::Kind::other,
                     "PostgreSQL's client library is missing (libpq5 on Debian and Ubuntu)");
  return library;
}

#define PQ(name)                                                                            \
  [] {                                                                                      \
    static auto* const found = find_function<decltype(PQ##name)>(open_libpq(), "PQ" #name); \
    return found;                                                                           \
  }()

// The types that cross in their binary form, by their fixed numbers in pg_type.
constexpr Oid any_type = 0;
constexpr Oid bytea_type = 17;
constexpr Oid bigint_type = 20;
constexpr Oid text_type = 25;
constexpr Oid double_type = 701;

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

class Parameters {
 public:
  void operator()(std::monostate /*null*/) { add(any_type, {}); }
  void operator()(std::int64_t number) { add_word(bigint_type, static_cast<std::uint64_t>(number)); }
  void operator()(double number) { add_word(double_type, std::bit_cast<std::uint64_t>(number)); }
  /// PostgreSQL's text can hold neither a zero byte nor bytes that are not UTF-8.
  void operator()(std::string_view text) {
    add(text_type,
        kept_.emplace_back(replace_all(utf8::replace_invalid(std::string(text)), {"\0", 1}, "\uFFFD")));
  }
  void operator()(Blob blob) { add(bytea_type, blob.bytes.empty() ? "" : blob.bytes); }

  PGresult* send(PGconn* connection, const std::string& sql) const {
    constexpr int binary = 1;
    const std::vector<int> formats(types_.size(), binary);
    return PQ(execParams)(connection, sql.c_str(), static_cast<int>(types_.size()), types_.data(),
                          starts_.data(), lengths_.data(), formats.data(), binary);
  }

 private:
  void add(Oid type, std::string_view bytes) {
    types_.push_back(type);
    starts_.push_back(bytes.data());
    lengths_.push_back(static_cast<int>(bytes.size()));
  }
  void add_word(Oid type, std::uint64_t bits) {
    const auto bytes = std::bit_cast<std::array<char, sizeof bits>>(htobe64(bits));
    add(type, kept_.emplace_back(bytes.data(), bytes.size()));
  }

  std::deque<std::string> kept_;
  std::vector<Oid> types_;
  std::vector<const char*> starts_;
  std::vector<int> lengths_;
};

class PostgresRows final : public Rows {
 public:
  explicit PostgresRows(Result result) : result_(std::move(result)) {}

 private:
  bool step() override { return ++row_ < PQ(ntuples)(result_.get()); }

  Value at(int column) override {
    const PGresult* result = result_.get();
    if (PQ(getisnull)(result, row_, column) != 0) return {};
    const std::string_view bytes(PQ(getvalue)(result, row_, column),
                                 static_cast<std::size_t>(PQ(getlength)(result, row_, column)));
    const Oid type = PQ(ftype)(result, column);
    Value read = Blob{bytes};
    if (type == text_type) read.held = bytes;
    if (type == text_type || type == bytea_type) return read;
    // A double, a bigint, or a narrower number that is never negative, such as a truth.
    std::uint64_t bits = 0;
    for (const char byte : bytes) bits = bits << 8U | static_cast<unsigned char>(byte);
    return type == double_type ? Value(std::bit_cast<double>(bits)) : Value(bits);
  }

  Result result_;
  int row_ = -1;
};

class Postgres final : public Connection {
 public:
  explicit Postgres(std::string url) : url_(std::move(url)) { connect(); }

  std::unique_ptr<Rows> query(const std::string& sql, const Values& values) override {
    const auto [translated, is_new] = statements_.try_emplace(sql);
    if (is_new) translated->second = statement_for_postgres(sql);
    Parameters parameters;
    for (const Value& value : values) std::visit(parameters, value.held);
    return std::make_unique<PostgresRows>(checked(parameters.send(connection_.get(), translated->second)));
  }

  void begin(Access access) override {
    // The lock's number is "kgat".
    const char* start = access == Access::write ? "BEGIN; SELECT pg_advisory_xact_lock(1801937268)"
                                                : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
    try {
      run_script(start);
    } catch (const StoreError&) {
      if (PQ(status)(connection_.get()) == CONNECTION_OK) throw;
      connect();  // The database has restarted since this connection was last used.
      run_script(start);
    }
  }

  void roll_back() noexcept override {
    if (PQ(transactionStatus)(connection_.get()) != PQTRANS_IDLE)
      PQ(clear)(PQ(exec)(connection_.get(), "ROLLBACK"));
  }

  UnixTime now() override {
    return find("SELECT CAST(floor(extract(epoch FROM clock_timestamp())) AS BIGINT)").value();
  }

  std::optional<std::size_t> version() override {
    const auto tables = query(
        "SELECT count(*), count(*) FILTER (WHERE tablename = 'kernel_gate_version') FROM pg_tables "
        "WHERE schemaname = current_schema()",
        {});
    tables->next();
    if (!tables->flag()) return 0;
    return tables->flag() ? find("SELECT version FROM kernel_gate_version") : std::nullopt;
  }

  void migrate(const std::string& script, std::size_t version) override {
    run_script(migration_for_postgres(script));
    run_script(version == 1 ? "CREATE TABLE kernel_gate_version AS SELECT 1 AS version"
                            : fmt::format("UPDATE kernel_gate_version SET version = {}", version));
  }

 private:
  void connect() {
    // The URL comes last, and so overrides these.
    const std::array<const char*, 7> names{"connect_timeout",
                                           "keepalives_idle",
                                           "tcp_user_timeout",
                                           "application_name",
                                           "dbname",
                                           "client_encoding",
                                           nullptr};
    const std::array<const char*, 7> values{"10",         "20",   "30000", "kernel-gate",
                                            url_.c_str(), "UTF8", nullptr};
    connection_.reset(PQ(connectdbParams)(names.data(), values.data(), 1));
    if (PQ(status)(connection_.get()) != CONNECTION_OK)
      throw StoreError(StoreError::Kind::busy, first_line(PQ(errorMessage)(connection_.get())));
    // A server that hangs must not keep the others from writing.
    run_script(
        "SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '60s'; SET jit = off; "
        "SET default_transaction_isolation = 'read committed'; SET client_min_messages = error; "
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = "
        "'off'");
  }

  static std::string first_line(std::string_view message) {
    return trim(message.substr(0, message.find('\n')));
  }

  void run_script(const std::string& sql) { checked(PQ(exec)(connection_.get(), sql.c_str())); }

  Result checked(PGresult* given) {
    Result result(given, PQ(clear));
    const ExecStatusType status = PQ(resultStatus)(given);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return result;
    const char* field = PQ(resultErrorField)(given, PG_DIAG_SQLSTATE);
    const std::string_view code = field == nullptr ? "" : field;
    constexpr std::string_view disk_full = "53100";
    constexpr std::string_view lock_not_available = "55P03";
    auto kind = code == disk_full ? StoreError::Kind::full : StoreError::Kind::other;
    if (code == lock_not_available || PQ(status)(connection_.get()) != CONNECTION_OK)
      kind = StoreError::Kind::busy;
    throw StoreError(kind, first_line(PQ(errorMessage)(connection_.get())));
  }

  std::string url_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQ(finish)};
  std::map<std::string, std::string> statements_;
};

}  // namespace

std::unique_ptr<Connection> open_postgres(const std::string& url) {
  return std::make_unique<Postgres>(url);
}

}  // namespace kernel_gate::store::sql
