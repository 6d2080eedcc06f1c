#pragma once

#include <functional>
#include <mutex>

#include "gate/store/sqlite.hpp"

namespace kernel_gate::store {

/// One connection writes, and never keeps a reader waiting.
class SqliteStore final : public Store {
 public:
  explicit SqliteStore(std::filesystem::path file);

  Arrival add_run(const NewRun& run) override;
  std::optional<Run> find_run(const std::string& id) override;
  std::optional<std::string> read_document(const Run& run) override;
  std::vector<Run> list_runs(const RunFilter& filter, const Page& page) override;
  void remove_runs(const std::vector<Run>& runs) override;
  std::vector<Run> oldest_runs(bool are_merges, UnixTime time, std::size_t limit) override;
  std::vector<Repository> list_repositories() override;
  void set_public(Id repository, bool is_public) override;

  Arrival put_job(const std::string& repository, const StoredJob& job, std::string_view document) override;
  std::optional<StoredJob> find_job(const std::string& id) override;
  std::optional<std::string> read_document(const StoredJob& job) override;
  std::vector<StoredJob> list_jobs(const std::vector<Id>& repositories, const Page& page) override;
  void remove_job(const StoredJob& job) override;

  std::vector<Series> list_series(Id repository) override;
  std::optional<Series> find_series(Id id) override;
  std::vector<Measurement> list_measurements(Id series, bool only_merges, const Page& page) override;
  std::vector<Runner> list_runners() override;
  std::map<Id, RunnerUse> runner_uses(const std::vector<Id>& repositories) override;
  void set_price(Id runner, std::optional<double> price_an_hour) override;

  Id add_token(const Token& token, const std::string& digest) override;
  std::vector<Token> list_tokens() override;
  std::optional<Token> find_token(const std::string& digest) override;
  void revoke_token(Id token) override;
  void add_session(Id token, const std::string& digest, UnixTime expiry) override;
  std::optional<Token> find_session(const std::string& digest) override;
  void remove_session(const std::string& digest) override;

  void back_up(const std::filesystem::path& file) override;

 private:
  using Connection = sqlite::Connection;
  using Loan = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  /// In one transaction.
  void write(const std::function<void(Connection&)>& change);
  void write(const std::string& sql, const Connection::Values& values);
  /// It sees one state of the database for as long as it is held.
  Loan reader();
  Loan idle_connection();

  /// Adds it if it is new, and gives its id.
  static Id note_repository(Connection& database, const Repository& repository);
  /// The run's hosts and measurements.
  static void add_history(Connection& database, const NewRun& run, Id repository, Id id);

  std::filesystem::path file_;
  Connection writer_;
  std::mutex writing_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
  std::mutex lending_;
};

/// For `(time, id) < (?, ?)`.
inline Position end_of(const Page& page) {
  return page.before.value_or(Position{std::numeric_limits<UnixTime>::max()});
}

}  // namespace kernel_gate::store
