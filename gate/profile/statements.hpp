#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// A rough reading of source text, by its brackets, indentation and names. It only ranks the edits that may
// have caused a slowdown, so it takes any text and refuses none.
namespace kernel_gate {

/// `native` is C++ or CUDA. In `data`, each line is a statement that sets every name in it.
enum class Syntax { python, native, data };

/// A block's header is one, and its decorators are part of it.
struct Statement {
  int first_line = 0;
  int last_line = 0;
  std::string code;                     ///< On one line, and the same however it is laid out or commented.
  std::optional<std::size_t> parent;    ///< The header of its block; for an `else`, the branch before it.
  std::optional<std::size_t> function;  ///< The innermost that it is in, or starts.
  std::string defines;                  ///< A function's or a class's name.
  bool is_jump = false;                 ///< It can keep later statements of its function from running.
  std::set<std::string> variables_read;
  std::set<std::string> variables_set;
  std::set<std::string> fields_read;  ///< Attributes, and the words in strings, which may be keys.
  std::set<std::string> fields_set;   ///< Attributes, keyword arguments and keys.
};

/// In order, without comments and docstrings.
std::vector<Statement> read_statements(std::string_view text, Syntax syntax);

}  // namespace kernel_gate
