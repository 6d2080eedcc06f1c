#pragma once

#include <map>
#include <string>
#include <vector>

#include "gate/config/node.hpp"

namespace kernel_gate {

/// A command that runs a user's own benchmarks. Each call of a timer in it becomes a row.
struct Suite {
  bool is_pytest = false;
  std::string module;                  ///< After `python -m`.
  std::vector<std::string> arguments;  ///< Of the script, the module or pytest.
  std::map<std::string, std::string> environment;
  std::string directory;  ///< Where it starts, from the root.

  bool operator==(const Suite&) const = default;

  /// What sets it apart from other commands for the same file; empty if there is nothing.
  [[nodiscard]] std::string variant() const;
};

struct TypedCommand {
  Suite suite;
  std::string target;  ///< The script, the module or "pytest".
  std::string python;  ///< The interpreter, if the command gives a path to it.
};

/// As a shell would, but it expands nothing. Refuses what needs a shell, such as a pipe.
std::vector<std::string> split_command(const Node& command);

/// `blamed` is where the words were typed.
TypedCommand read_command(std::vector<std::string> words, const Node& blamed);

/// `benchmarks/common.py:time_us` and `common:time_us` become dotted names.
std::string read_timer(const Node& node);

}  // namespace kernel_gate
