#pragma once

#include "gate/check/reach.hpp"
#include "gate/workspace/job.hpp"

namespace kernel_gate {

struct ListedCall : TimerCall {
  CallTrial trial;
  std::optional<Failure> error;  ///< Of the timed function.
  std::string name;              ///< Of its row.
  bool may_be_reached = true;
};

/// What one side's run of a suite's file shows.
struct Listing {
  std::vector<ListedCall> calls;
  std::map<std::string, TestFailure> failures;  ///< By test. The empty name stands for the whole file.
  Origins origins;
  std::optional<Pause> pause;
  double seconds_of_calls = 0;

  /// Null if there is none.
  [[nodiscard]] const ListedCall* find(const std::string& name) const;
  /// Whether this test, or the whole file, failed.
  [[nodiscard]] bool has_failed(const std::string& test) const;
};

/// Loads the job's file, and leaves the device to the suite.
std::unique_ptr<ForkedWorker> start_suite(Side side, const Job& job, Servers& servers);

/// Runs the job's file on both sides, with one call of each timed function, and names the calls.
Sides<Listing> list_calls(const Job& job, const std::optional<ChangeMap>& change, Servers& servers);

/// Whether a process must make the calls of the rows that it passes over.
bool needs_earlier_calls(const Job& job, const Sides<Listing>& listings, Servers& servers);

}  // namespace kernel_gate
