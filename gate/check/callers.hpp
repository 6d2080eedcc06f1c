#pragma once

#include "gate/check/failures.hpp"
#include "gate/check/observation.hpp"
#include "gate/check/reach.hpp"

namespace kernel_gate {

/// One side's worker, kept from row to row while nothing goes wrong.
struct Caller {
  std::unique_ptr<ForkedWorker> worker;
  /// It holds for the whole group, and may have taken a timeout to find.
  std::optional<Failure> load_failure;
  Origins origins;
  std::optional<ReachWatch> reach;  ///< With `pause`, only of a scout.
  std::optional<Pause> pause;
  bool may_be_reached = true;
};

/// Makes the first calls of one group's rows, and keeps what the latest showed.
class Callers {
 public:
  /// A suite's are no scouts, since its listing has done that.
  Callers(bool are_scouts, const Workspace& workspace, const std::optional<ChangeMap>& change,
          Servers& servers, std::uint32_t seed);

  const Caller& operator[](Side side) const { return sides_[side]; }
  [[nodiscard]] bool are_scouts() const { return are_scouts_; }
  [[nodiscard]] bool watch_change() const { return change_.has_value(); }

  /// On both sides, in workers that it starts if there are none. Throws UsageError if a side runs code that
  /// is not its own.
  void call(Job& job);
  /// New workers that have loaded the file, and do not watch the change. Throws WorkerFailed.
  void restart_unwatched(const Job& job);
  void forget_load_failures();
  void end();

  Sides<Observation> seen;
  Sides<Values> other_inputs;
  Failures failures;
  /// A suite makes a row's inputs only once, and so do workloads that set up their process in make_inputs.
  bool draws_again;

 private:
  void start(Side side, const Job& job, bool watches_change);
  std::optional<Failure> load(Side side, const Job& job);
  void draw_again(Side side, const Job& job);
  void call(Side side, const Job& job);

  bool are_scouts_;
  const Workspace& workspace_;
  const std::optional<ChangeMap>& change_;
  Servers& servers_;
  std::uint32_t seed_;
  std::optional<OpenWatch> watch_;
  std::set<fs::path> watched_files_;  ///< Those that have been opened.
  Sides<Caller> sides_;
};

}  // namespace kernel_gate
