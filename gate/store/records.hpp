#pragma once

#include "gate/result/optimization.hpp"
#include "gate/system/utc.hpp"

namespace kernel_gate {

enum class Role { admin, member, ci, agent, read };
template <>
struct Names<Role> {
  static constexpr std::array all{"admin", "member", "ci", "agent", "read"};
};

}  // namespace kernel_gate

namespace kernel_gate::store {

/// From 1, and never used again.
using Id = std::int64_t;

/// Its admins run the server.
inline constexpr Id first_team = 1;

struct Repository {
  Id id = 0;
  std::string name;  ///< Its case makes no difference.
  std::string url;   ///< Empty, like `default_branch`, if no run has told it.
  std::string default_branch;
  bool is_public = false;
  std::int64_t runs = 0;
  Id team = first_team;
};

/// All machines with the same hardware and labels.
struct Runner {
  Id id = 0;
  Machine machine;  ///< Without its system, and with its memory in whole GiB.
  std::optional<double> price_an_hour;
};

struct RunnerUse {
  std::int64_t runs = 0;
  UnixTime latest = 0;
  std::vector<double> noises;  ///< Of the latest runs.
};

/// A run's place among all, by its start and then its arrival.
struct Position {
  UnixTime time = 0;
  Id run = 0;

  auto operator<=>(const Position&) const = default;
};

struct Run {
  Position position;
  std::string id;
  Id repository = 0;
  std::optional<std::string> branch;
  std::optional<std::int64_t> pull_request;
  Sides<std::string> commits;
  bool is_dirty = false;
  bool is_merge = false;  ///< Whether it measured a change of the default branch.
  Outcome outcome = Outcome::pass;
  std::string headline;  ///< "Failed"
  std::string counts;    ///< "2 slower, 4 equivalent"
  std::string job;
  std::optional<double> worst_change;
};

/// One metric of one configuration in one repository.
struct Series {
  Id id = 0;
  Id repository = 0;
  Configuration configuration;
  MetricName metric = MetricName::time;
};

struct Measurement {
  Position position;
  std::string run;
  std::optional<std::string> branch;
  std::optional<std::int64_t> pull_request;
  Sides<std::string> commits;
  Id runner = 0;
  Verdict verdict =
      Verdict::skipped;  ///< If `skipped`, the change touched none of its `paths`, and all else is 0.
  Sides<double> seconds;
  statistics::Posterior change;
  double low = 0;  ///< With `high`, the interval of the change.
  double high = 0;
  double band = 0;
};

struct NewRun {
  struct Host {
    Machine machine;
    std::optional<double> noise;  ///< The median over its rows of the spread between pairs.
  };
  struct Entry {
    Series series;
    Measurement measurement;  ///< Its `runner` is an index in `hosts`; what it has of the run is left empty.
  };

  Repository repository;
  Run run;
  std::string evidence;  ///< A digest that tells a repeat from another result with the same id.
  std::string_view document;
  std::vector<Host> hosts;
  std::vector<Entry> entries;
};

/// Of `optimize`.
struct StoredJob {
  Position position;
  std::string id;
  Id repository = 0;
  std::int64_t revision = 0;
  JobState state = JobState::running;
  std::string file;
  std::string proposer;
  std::int64_t candidates = 0;
  std::optional<double> speedup;  ///< The winner's.
};

/// A secret's rights, or a person's place in a team.
struct Token {
  Id id = 0;
  std::string name;
  Role role = Role::read;
  std::optional<std::string> repository;  ///< The only one that it is for.
  UnixTime created = 0;
  std::optional<UnixTime> revoked;
  Id team = first_team;
  std::optional<std::string> person;  ///< The provider, and its lasting name for them.
};

}  // namespace kernel_gate::store
