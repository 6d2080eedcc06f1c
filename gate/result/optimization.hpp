#pragma once

#include "gate/result/report.hpp"

// A job of `optimize`, with every candidate that it has seen.
namespace kernel_gate {

inline constexpr int job_schema_version = 1;
inline constexpr int most_candidates_a_round = 8;
inline constexpr int most_rounds = 100;

enum class Fate {
  pending,    ///< Proposed, and not verified yet.
  rejected,   ///< By a check, or before it could run.
  no_gain,    ///< It failed no check that it was given, but is not credibly faster.
  promising,  ///< It passed the screening and seemed faster, and has not had the whole audit.
  kept,
};
template <>
struct Names<Fate> {
  static constexpr std::array all{"pending", "rejected", "no_gain", "promising", "kept"};
};

enum class JobState {
  running,
  stopped,  ///< Before its end, by a signal, an error or an unreachable model. It can be resumed.
  finished,
};
template <>
struct Names<JobState> {
  static constexpr std::array all{"running", "stopped", "finished"};
};

/// The reference's time over the candidate's, as the geometric mean over the rows.
struct Speedup {
  double median = 1;
  double low = 1;
  double high = 1;
};

/// A cell of the archive.
struct Niche {
  static constexpr std::array axes{"memory", "algorithm", "parallelism"};
  static constexpr int highest_level = 3;

  std::array<int, axes.size()> levels{};

  bool operator==(const Niche&) const = default;
};

struct Candidate {
  int number = 0;  ///< From 1.
  int round = 1;
  int parent = 0;  ///< 0 is the original.
  std::string idea;
  std::string source;  ///< The whole file; empty if the reply gave none. It is stored beside the JSON.
  std::string diff;    ///< From the original.
  Niche niche;
  Fate fate = Fate::pending;
  std::string check;  ///< What rejected it: a check of `verify`, or "reply".
  std::string reason;
  std::string log;
  std::optional<Speedup> speedup;  ///< From the measurement that chose it, which flatters the best.

  [[nodiscard]] bool is_correct() const { return fate >= Fate::no_gain; }
  [[nodiscard]] bool seems_faster() const { return fate >= Fate::promising; }
};

/// The kept candidate whose gain fresh pairs have shown again.
struct Winner {
  int candidate = 0;
  Speedup speedup;
  Report verification;
};

struct Optimization {
  std::string id;
  std::int64_t revision = 0;  ///< Grows with every save.
  std::string started_at;
  double duration_seconds = 0;
  std::string repository;
  std::string commit;  ///< Empty outside a repository.
  Machine machine;
  std::string workload;
  std::string file;      ///< The one that is rewritten.
  std::string original;  ///< Its text, stored beside the JSON.
  std::string proposer;
  std::string model;
  int rounds = 1;
  int candidates_a_round = 3;
  std::optional<double> target;
  std::int64_t tokens = 0;  ///< Of prompts and replies.
  /// Where the reference is not the file as it stands: the file's own speed-up, which a candidate must beat.
  std::optional<Speedup> to_beat;
  std::vector<std::string> strategies;  ///< That part of the prompt, for each round.
  std::vector<Candidate> candidates;

  JobState state = JobState::running;
  std::string ending;  ///< Why the search is over, as a sentence.
  std::optional<Winner> winner;
  std::string pull_request_url;
  std::vector<std::string> warnings;

  [[nodiscard]] const Candidate& candidate(int number) const {
    return candidates.at(static_cast<std::size_t>(number - 1));
  }
  /// Over the file as it stands. There must be a winner.
  [[nodiscard]] double gain_of_winner() const {
    return winner.value().speedup.median / to_beat.value_or(Speedup{}).median;
  }
  /// Those that are kept or promising, the fastest first.
  [[nodiscard]] std::vector<const Candidate*> contenders() const;
  [[nodiscard]] int planned_candidates() const { return rounds * candidates_a_round; }
};

/// The format of docs/job.schema.json.
std::string write_job_json(const Optimization& job);

using Judge = Report(const Record&);

/// `judge` is for the winner's verification. Throws UsageError, naming `source` and the field.
Optimization read_job_json(std::string_view text, std::string_view source, Judge& judge);

}  // namespace kernel_gate
