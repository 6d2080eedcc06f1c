#pragma once

#include <string>
#include <vector>

// Blocks between lines that hold [NAME_START] and [NAME_END], in comments of any language.
namespace kernel_gate::optimize {

inline constexpr std::string_view evolve = "EVOLVE";
inline constexpr std::string_view reference = "REFERENCE";
inline constexpr std::string_view user_instructions = "USER_INSTRUCTIONS";

/// The indices of its two marker lines.
struct Block {
  std::size_t start = 0;
  std::size_t end = 0;
};

/// Throws UsageError, with `file` and the line, if the markers do not pair up.
std::vector<Block> find_blocks(const std::vector<std::string>& lines, std::string_view name,
                               const std::string& file);

/// What lies between each pair. Throws as `find_blocks` does.
std::vector<std::string> block_texts(const std::string& text, std::string_view name, const std::string& file);

/// With every block emptied. Throws as `find_blocks` does.
std::string outside_blocks(const std::string& text, std::string_view name);

/// For each line: whether it is in an EVOLVE block, if there are any, and in no other.
std::vector<bool> changeable_lines(const std::vector<std::string>& lines, const std::string& file);

/// Puts one of `texts` into each block, indented at least as far as the block's own code is.
std::string replace_blocks(const std::string& text, std::string_view name,
                           const std::vector<std::string>& texts);

}  // namespace kernel_gate::optimize
