#pragma once

#include <filesystem>
#include <memory>
#include <stdexcept>

#include "gate/store/records.hpp"

namespace kernel_gate::store {

/// Whatever was being changed is as it was before.
struct StoreError : std::runtime_error {
  enum class Kind { full, busy, other };

  StoreError(Kind error_kind, const std::string& message) : std::runtime_error(message), kind(error_kind) {}

  Kind kind;
};

/// Lists are given the newest first.
struct Page {
  std::size_t limit = 50;
  std::optional<Position> before;
};

struct RunFilter {
  std::vector<Id> repositories;
  std::optional<std::string> branch;
  std::optional<std::int64_t> pull_request;
  std::optional<Outcome> outcome;
};

enum class Arrival { stored, repeated, conflicting };

/// All that the dashboard keeps. Any thread may call it, and a change is on the disk when its call returns.
/// No read takes longer as runs pile up.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  virtual Arrival add_run(const NewRun& run) = 0;
  virtual std::optional<Run> find_run(const std::string& id) = 0;
  /// As it was uploaded. Empty if the run is gone.
  virtual std::optional<std::string> read_document(const Run& run) = 0;
  virtual std::vector<Run> list_runs(const RunFilter& filter, const Page& page) = 0;
  virtual void remove_runs(const std::vector<Run>& runs) = 0;
  /// Up to `limit` that started before `time`, and are or are not merges.
  virtual std::vector<Run> oldest_runs(bool are_merges, UnixTime time, std::size_t limit) = 0;

  /// A later revision replaces an earlier one, and any other is a repeat.
  virtual Arrival put_job(const std::string& repository, const StoredJob& job, std::string_view document) = 0;
  virtual std::optional<StoredJob> find_job(const std::string& id) = 0;
  virtual std::optional<std::string> read_document(const StoredJob& job) = 0;
  virtual std::vector<StoredJob> list_jobs(const std::vector<Id>& repositories, const Page& page) = 0;
  virtual void remove_job(const StoredJob& job) = 0;

  /// In the order of their ids, like series, runners and tokens.
  virtual std::vector<Repository> list_repositories() = 0;
  virtual void set_public(Id repository, bool is_public) = 0;

  virtual std::vector<Series> list_series(Id repository) = 0;
  virtual std::optional<Series> find_series(Id id) = 0;
  virtual std::vector<Measurement> list_measurements(Id series, bool only_merges, const Page& page) = 0;

  virtual std::vector<Runner> list_runners() = 0;
  /// By runner, for those that these repositories have used.
  virtual std::map<Id, RunnerUse> runner_uses(const std::vector<Id>& repositories) = 0;
  virtual void set_price(Id runner, std::optional<double> price_an_hour) = 0;

  /// Secrets are known here by their digests alone.
  virtual Id add_token(const Token& token, const std::string& digest) = 0;
  virtual std::vector<Token> list_tokens() = 0;
  /// Empty for a revoked one too.
  virtual std::optional<Token> find_token(const std::string& digest) = 0;
  virtual void revoke_token(Id token) = 0;
  virtual void add_session(Id token, const std::string& digest, UnixTime expiry) = 0;
  /// Empty once it has expired, or its token is revoked.
  virtual std::optional<Token> find_session(const std::string& digest) = 0;
  virtual void remove_session(const std::string& digest) = 0;

  /// Replaces `file` by a whole and consistent copy, while others go on writing.
  virtual void back_up(const std::filesystem::path& file) = 0;
};

enum class IfAbsent { create, refuse };

/// Migrates an older database. Throws UsageError, and leaves the file alone, if it is newer or not the
/// dashboard's.
std::unique_ptr<Store> open_store(const std::filesystem::path& folder, IfAbsent if_absent);

}  // namespace kernel_gate::store
