#pragma once

#include <string>
#include <vector>

// Names, quotes and brackets, which Python and C++ have in common.
namespace kernel_gate::optimize {

/// Past the letters, digits and underscores at `start`.
std::size_t end_of_name(std::string_view text, std::size_t start);

/// As a whole word.
bool mentions_name(std::string_view text, std::string_view name);

/// The first of `stops`, or closing bracket, that is outside quotes and brackets; else the text's size.
std::size_t find_outside(std::string_view text, std::size_t from, std::string_view stops);

/// The pieces between such separators, trimmed. Empty ones are left out.
std::vector<std::string> split_outside(std::string_view text, std::string_view separators);

/// Its leading spaces and tabs.
std::string indentation_of(const std::string& line);

/// With `indentation` before each line that is not empty.
std::string indented(std::string_view text, const std::string& indentation);

}  // namespace kernel_gate::optimize
