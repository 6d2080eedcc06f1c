#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kernel_gate {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// The non-empty pieces between separators.
std::vector<std::string> split(std::string_view text, char separator);

/// Without their newlines, empty ones included.
std::vector<std::string> lines_of(std::string_view text);

/// With a newline after each.
std::string join_lines(std::span<const std::string> lines);

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_uuid(std::string text);

/// Quoted, if a shell would not take it as it is.
std::string shell_word(const std::string& word);

/// At most the last `count` lines.
std::string last_lines(std::string_view text, std::size_t count);

}  // namespace kernel_gate
