#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "gate/store/hosted_records.hpp"
#include "gate/store/sql.hpp"

namespace kernel_gate::store {

/// Lists are given the newest first.
struct Page {
  std::size_t limit = 50;
  std::optional<Position> before;

  /// For `(time, id) < (?, ?)`.
  [[nodiscard]] Position end() const {
    return before.value_or(Position{std::numeric_limits<UnixTime>::max()});
  }
};

struct RunFilter {
  std::vector<Id> repositories;
  std::optional<std::string> branch;
  std::optional<std::int64_t> pull_request;
  std::optional<Outcome> outcome;
};

enum class Arrival { stored, repeated, conflicting };

/// All that the server keeps. Any thread or server may call it, and a change is on the disk when its call
/// returns. No read takes longer as runs and jobs pile up. Each group of functions has a file of its own.
class Store {
 public:
  using Connector = std::function<std::unique_ptr<sql::Connection>()>;

  /// Migrates an older database. Throws UsageError, and changes nothing, if it is newer or not ours.
  Store(Connector connect, const std::string& name);

  Arrival add_run(const NewRun& run);
  std::optional<Run> find_run(const std::string& id);
  /// As it was uploaded. Empty if the run is gone.
  std::optional<std::string> read_document(const Run& run);
  std::vector<Run> list_runs(const RunFilter& filter, const Page& page);
  void remove_runs(const std::vector<Run>& runs);
  /// Up to `limit` that started before `time`, and are or are not merges.
  std::vector<Run> oldest_runs(bool are_merges, UnixTime time, std::size_t limit);
  /// The team's and the public ones, or else all. In the order of their ids, like series, runners and tokens.
  std::vector<Repository> list_repositories(std::optional<Id> team);
  void set_public(Id repository, bool is_public);

  /// A later revision replaces an earlier one, and any other is a repeat.
  Arrival put_job(const Repository& repository, const StoredJob& job, std::string_view document);
  std::optional<StoredJob> find_job(const std::string& id);
  std::optional<std::string> read_document(const StoredJob& job);
  std::vector<StoredJob> list_jobs(const std::vector<Id>& repositories, const Page& page);
  void remove_jobs(const std::vector<StoredJob>& jobs);
  std::vector<StoredJob> oldest_jobs(UnixTime time, std::size_t limit);

  std::vector<Series> list_series(Id repository);
  std::optional<Series> find_series(Id id);
  std::vector<Measurement> list_measurements(Id series, bool only_merges, const Page& page);
  std::vector<Runner> list_runners();
  /// By runner, for those that these repositories have used.
  std::map<Id, RunnerUse> runner_uses(const std::vector<Id>& repositories);
  void set_price(Id runner, std::optional<double> price_an_hour);

  /// Secrets are known here by their digests alone.
  Id add_token(const Token& token, const std::string& digest);
  /// The team's, or else all.
  std::vector<Token> list_tokens(std::optional<Id> team);
  /// Empty for a revoked one too.
  std::optional<Token> find_token(const std::string& digest);
  /// Those that are not revoked.
  std::vector<Token> list_places(const std::string& person);
  /// Its credential goes too.
  void revoke_token(Id token);
  void add_session(Id token, const std::string& digest, UnixTime expiry);
  /// Empty once it has expired, or its token is revoked.
  std::optional<Token> find_session(const std::string& digest);
  void remove_session(const std::string& digest);
  void set_credential(Id token, const std::optional<Credential>& credential);
  std::optional<Credential> find_credential(Id token);

  Id add_team(const std::string& name, const Quota& quota);
  std::optional<Team> find_team(Id id);
  std::vector<Team> list_teams(Id after, std::size_t limit);
  void change_team(const Team& team);
  bool is_sign_up_open();
  void set_sign_up(bool is_open);
  Id add_invitation(const Invitation& invitation, const std::string& digest);
  /// Those that have not expired.
  std::vector<Invitation> list_invitations(Id team);
  std::optional<Invitation> find_invitation(const std::string& digest);
  void remove_invitation(Id id);
  /// Uses the invitation up, and gives the person's place in its team. Empty if it is gone.
  std::optional<Id> accept_invitation(const std::string& digest, Token place,
                                      const std::string& place_digest);
  /// Makes the person the admin of a new team, and gives their place. Empty if they have ever had one, or
  /// leaving would bring fresh quotas.
  std::optional<Id> sign_up(Token place, const std::string& place_digest, const Quota& quota);

  /// `content` is an upload's file.
  void add_workload(const Workload& workload, std::string_view content);
  std::optional<Workload> find_workload(const std::string& id);
  std::vector<Workload> list_workloads(Id team, const std::optional<std::string>& repository,
                                       const Page& page);
  std::optional<std::string> read_file(const Workload& workload);
  /// In one transaction, unless it is gone. Its findings and its link can change.
  void change_workload(const std::string& id, const std::function<void(Workload&)>& change);
  /// With its jobs.
  void remove_workload(const Workload& workload);

  /// Unless its workload is gone.
  void add_hosted_job(const HostedJob& job);
  std::optional<HostedJob> find_hosted_job(const std::string& id);
  std::vector<HostedJob> list_hosted_jobs(const Workload& workload, const Page& page);
  /// How many wait for the same runner, and came first.
  std::int64_t count_jobs_ahead(const HostedJob& job);
  std::optional<JobResult> read_result(const HostedJob& job);
  /// It ends when its holder hears of that, or at once if it has none.
  void cancel_job(const HostedJob& job);
  void set_pull_request(const HostedJob& job, const std::string& url);
  void remove_hosted_jobs(const std::vector<HostedJob>& jobs);
  /// Up to `limit` that are over, and were added before `time`.
  std::vector<HostedJob> oldest_hosted_jobs(UnixTime time, std::size_t limit);

  /// The runner's next job, which may be one whose lease has run out, or that the same holder had before.
  std::optional<HostedJob> claim_job(const Claim& claim);
  /// Renews the lease, counts the time, and stores the news. All of it is ignored once the job is `lost`.
  Standing report(const HostedJob& job, const JobNews& news);

  /// SQLite alone: replaces `file` by a whole and consistent copy, while others go on writing.
  void back_up(const std::filesystem::path& file);
  /// From SQLite into an empty PostgreSQL database, all or nothing. Gives the number of rows.
  std::int64_t copy_into(Store& target);

 private:
  using Connection = sql::Connection;
  using Loan = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  /// In one transaction.
  void write(const std::function<void(Connection&)>& change);
  void write(const std::string& sql, const sql::Values& values);
  /// It sees one state of the database for as long as it is held.
  Loan reader();
  Loan idle_connection();

  Connector connect_;
  std::unique_ptr<Connection> writer_;
  std::mutex writing_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
  std::mutex lending_;
};

enum class IfAbsent { create, refuse };

/// Where SQLite keeps the store of a folder.
std::filesystem::path sqlite_file(const std::filesystem::path& folder);

/// Both throw UsageError with the fix.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& folder, IfAbsent if_absent);
std::unique_ptr<Store> open_postgres_store(const std::string& url);

}  // namespace kernel_gate::store
