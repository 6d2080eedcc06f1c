#pragma once

#include <stdexcept>

#include "gate/store/records.hpp"

namespace kernel_gate {

enum class JobKind { profile, optimize };
template <>
struct Names<JobKind> {
  static constexpr std::array all{"profile", "optimize"};
};

enum class HostedState { queued, running, done, failed };
template <>
struct Names<HostedState> {
  static constexpr std::array all{"queued", "running", "done", "failed"};
};

}  // namespace kernel_gate

// Teams, and what the server runs for them.
namespace kernel_gate::store {

inline constexpr int days_of_quota = 30;

/// Nothing was changed. The message gives the cause and the fix.
struct OverQuota : std::runtime_error {
  enum class Kind { storage, jobs };

  OverQuota(Kind quota_kind, const std::string& message) : std::runtime_error(message), kind(quota_kind) {}

  Kind kind;
};

/// What is empty has no limit.
struct Quota {
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> minutes;  ///< Of jobs, in `days_of_quota`.
  std::optional<std::int64_t> jobs;     ///< That are queued or running.
};

struct Team {
  Id id = 0;
  std::string name;
  Quota quota;
  std::int64_t bytes = 0;
  std::int64_t seconds = 0;  ///< Of jobs, in `days_of_quota`.

  [[nodiscard]] bool is_out_of_time() const { return quota.minutes && seconds >= 60 * *quota.minutes; }
  /// Throws OverQuota unless it may store so much more.
  void require_room(std::int64_t more_bytes) const;
};

struct Invitation {
  Id id = 0;
  Id team = 0;
  Role role = Role::member;
  std::string name;  ///< Whom it is meant for. Whoever has its link can use it.
  UnixTime expiry = 0;
};

/// For GitHub.
struct Credential {
  std::string login;
  std::string sealed;
};

struct Workload {
  Position position;
  std::string id;
  Id team = 0;
  std::string path;       ///< An upload's name, or the path in its repository.
  std::int64_t size = 0;  ///< Of an upload.
  std::string findings;   ///< Of the scan, as JSON.
  // The rest is for a file on GitHub.
  std::optional<std::string> repository;
  std::string branch;
  std::string commit;
  Id linker = 0;             ///< The token whose credential reads it.
  std::int64_t webhook = 0;  ///< GitHub's id of it; 0 without one.
  std::string problem;       ///< Why it may be behind its branch.
  std::string gate_url;      ///< Of the pull request that adds the gate.
};

struct HostedJob {
  Position position;
  std::string id;
  Id team = 0;
  std::string workload;  ///< Its id.
  JobKind kind = JobKind::profile;
  std::string runner;
  std::string choices;  ///< As JSON.
  std::string commit;   ///< Of a linked workload, when the job was added.
  HostedState state = HostedState::queued;
  bool is_cancelled = false;
  std::int64_t attempts = 0;  ///< Each claim is one, and only the latest can report.
  std::int64_t seconds = 0;
  std::string progress;
  std::string summary;  ///< Of its result.
  std::string error;
  std::string pull_request_url;

  [[nodiscard]] bool is_over() const { return state > HostedState::running; }
};

struct JobResult {
  std::string json;
  std::string winner;  ///< The rewritten file; empty without one.
};

inline constexpr UnixTime lease_seconds = 30;

struct Claim {
  std::string runner;
  /// No two processes that are alive may have the same.
  std::string holder;
  /// Whether other servers reach the same machines, where a second job would disturb the timing.
  bool is_shared = false;
};

struct JobNews {
  HostedState state = HostedState::running;  ///< `queued` hands the job back.
  std::string progress;
  std::string summary;
  std::string error;
  std::optional<JobResult> result;  ///< Empty leaves the stored one.
};

enum class Standing { held, cancelled, out_of_time, lost };

}  // namespace kernel_gate::store
