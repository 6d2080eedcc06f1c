#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/config/matrix.hpp"
#include "gate/worker/worker_process.hpp"

namespace kernel_gate {

/// A suite's call of a timer. All but its place is known only in a listing.
struct TimerCall {
  CallPlace place;
  /// Further words for calls with one title, each after its kind, the most telling first.
  std::vector<std::pair<std::string, std::string>> details;
  std::string own_timer;  ///< Its bare name, if it is a library's.
  int line = 1;
  int threads = 1;
  bool is_graphed = false;  ///< The suite leaves the host's time out.
};

/// What one call of a timed function shows.
struct CallTrial {
  bool is_on_gpu = false;
  bool holds_graph = false;  ///< Some inputs are results of a forward pass.
  /// The functions that it holds, by name. Empty if the repository's code outside `files` may have had a hand
  /// in it.
  std::optional<std::set<std::string>> foreign_code;
  std::set<std::string> files;  ///< The suite's own: those from which the timer was called.
};

struct TestFailure {
  Failure failure;
  bool is_benchmark = true;  ///< Else the test does not take pytest-benchmark's fixture.
};

/// Moves a worker through its suite, which runs only forwards.
class SuiteCursor {
 public:
  explicit SuiteCursor(WorkerProcess& worker) : worker_(worker) {}

  /// After the worker's `load`.
  void open(const Cell& cell);
  /// In place of running the suite: pytest's files that have tests or cannot be collected.
  std::vector<std::string> list_test_files();

  /// For a worker that is to pause on the way. Gives its reply.
  nlohmann::json start();
  /// Empty at the suite's end. With `lists`, `try_call` must follow.
  std::optional<TimerCall> next(bool lists);
  /// If this fails, the suite gets the exception from its timer.
  CallTrial try_call();
  /// Goes on to the cell's call, unless it is there. Other tests are skipped.
  void reach(const Cell& cell);

  /// By the tests' names. A file that cannot be collected has the empty name.
  [[nodiscard]] const std::map<std::string, TestFailure>& failures() const { return failures_; }

 private:
  nlohmann::json request_next(const std::optional<std::string>& test, bool calls, bool lists);
  std::optional<TimerCall> step(const std::optional<std::string>& test, bool calls, bool lists);
  void read_failures(const nlohmann::json& reply);

  WorkerProcess& worker_;
  std::optional<CallPlace> place_;
  std::map<std::pair<std::string, std::string>, int> occurrences_;
  std::map<std::string, TestFailure> failures_;
};

}  // namespace kernel_gate
