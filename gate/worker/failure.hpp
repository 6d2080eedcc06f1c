#pragma once

#include <exception>
#include <optional>
#include <string>

#include "gate/result/audit.hpp"
#include "gate/result/sides.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {

/// A workload's failure, which is a result, not an error of the gate.
struct Failure {
  std::string cause;  ///< One line.
  std::string log;
  bool out_of_memory = false;
  bool crashed = false;         ///< Its process died, and not for want of memory.
  bool is_unsupported = false;  ///< The runtime says that such a row cannot exist.
  std::optional<Check> check;   ///< The one that an audit is to blame, where that is known.
  bool is_in_make_inputs = false;
  bool is_in_rerun = false;  ///< Of a suite's own code, which worked in its listing.
};

/// Whether an error or a log says that memory ran out.
bool mentions_memory(const std::string& error);

/// Shortens each run of other people's frames in a Python traceback to its last, so that the user's own are
/// not crowded out. Those have a relative path, or one in `own_folders`.
std::string fold_foreign_frames(const std::string& traceback, const std::vector<fs::path>& own_folders);

/// After this, the worker can still say where its code came from if it is alive, but is unfit for timing.
struct WorkerFailed : std::exception {
  WorkerFailed(Side failed_side, Failure what_failed) : side(failed_side), failure(std::move(what_failed)) {}

  [[nodiscard]] const char* what() const noexcept override { return failure.cause.c_str(); }

  Side side;
  Failure failure;
};

}  // namespace kernel_gate
