#pragma once

#include <string>
#include <vector>

namespace kernel_gate::optimize {

/// With all that it contains, by the indices of its lines.
struct Statement {
  enum class Kind { function, type, assignment, import, other };

  Kind kind = Kind::other;
  std::string name;        ///< What it defines or assigns; else its first line.
  std::size_t first = 0;   ///< Its first decorator, or else `header`.
  std::size_t header = 0;  ///< The line that starts it.
  std::size_t body = 0;    ///< Past the lines that continue that one.
  std::size_t end = 0;     ///< Past its last line of code.

  [[nodiscard]] bool is_definition() const { return kind <= Kind::type; }
};

/// Those at the indentation of the first. It goes by the text, so it also serves for a file that does not
/// parse.
std::vector<Statement> outline_python(const std::vector<std::string>& lines);

bool defines(const std::string& python, std::string_view name);

}  // namespace kernel_gate::optimize
