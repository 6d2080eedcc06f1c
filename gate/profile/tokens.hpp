#pragma once

#include "gate/profile/statements.hpp"

namespace kernel_gate {

struct Token {
  enum class Kind { word, string, sign };

  Kind kind = Kind::sign;
  std::string text;  ///< A string's is without its quotes.
  int depth = 0;     ///< In brackets, which are themselves outside.

  [[nodiscard]] bool is(std::string_view word_or_sign) const {
    return kind != Kind::string && text == word_or_sign;
  }
};

/// A line, with those that its brackets, strings and backslashes join to it.
struct LogicalLine {
  int first_line = 0;
  int last_line = 0;
  std::size_t indent = 0;
  std::vector<Token> tokens;  ///< At least one.
};

std::vector<LogicalLine> split_into_tokens(std::string_view text, Syntax syntax);

}  // namespace kernel_gate
