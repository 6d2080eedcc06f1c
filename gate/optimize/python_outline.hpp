#pragma once

#include <string>
#include <vector>

namespace kernel_gate::optimize {

/// A function or a class at a file's top level, by the indices of its lines.
struct Definition {
  std::string name;
  std::size_t first = 0;   ///< Its first decorator, or else `header`.
  std::size_t header = 0;  ///< The line with `def` or `class`.
  std::size_t end = 0;     ///< Past its last line of code.
};

/// It goes by indentation, so it also serves for a file that does not parse.
std::vector<Definition> outline_python(const std::vector<std::string>& lines);

}  // namespace kernel_gate::optimize
