#pragma once

#include <string>

#include "gate/system/descriptor.hpp"

namespace kernel_gate {

/// What a process prints. It is a file in memory, not a pipe, so that printing never blocks the process
/// or wakes another in the middle of a timed call. Only the end is kept.
class CapturedLog {
 public:
  static constexpr std::size_t kept_bytes = std::size_t{64} * 1024;

  CapturedLog();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  /// Frees all but the end. Call it regularly while the process runs.
  void drop_old_output() const;
  /// The last lines, short enough for a report, and without secrets.
  [[nodiscard]] std::string tail() const;

 private:
  Descriptor file_;
};

/// From the log of one of this program's commands: its error, without the progress before it.
std::string cause_of_failure(const std::string& log);

}  // namespace kernel_gate
