#pragma once

#include "gate/cli/command_line.hpp"

namespace kernel_gate {

/// For commands that print a table and take `--json`.
class FiguresOutput {
 public:
  /// Throws UsageError, before any work is done, if the file cannot be written.
  explicit FiguresOutput(const Arguments& arguments);

  static Option option();
  void deliver(const std::string& table, const std::string& json) const;

 private:
  std::optional<std::string> file_;
};

}  // namespace kernel_gate
