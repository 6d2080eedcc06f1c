#include "gate/optimize/markers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "gate/optimize/code_text.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

using LineSpan = std::span<const std::string>;

LineSpan inside(const Block& block, LineSpan lines) {
  return lines.subspan(block.start + 1, block.end - block.start - 1);
}

/// Of the first line that is neither blank nor a Python comment.
std::optional<std::string> indentation(LineSpan lines) {
  for (const std::string& line : lines) {
    const auto first = line.find_first_not_of(" \t\r");
    if (first != std::string::npos && line[first] != '#') return line.substr(0, first);
  }
  return std::nullopt;
}

/// The second form is OpenEvolve's.
bool has_marker(const std::string& line, std::string_view name, std::string_view edge) {
  return mentions(line, name) && (mentions(line, fmt::format("[{}_{}]", name, edge)) ||
                                  mentions(line, fmt::format("{}-BLOCK-{}", name, edge)));
}

}  // namespace

std::vector<Block> find_blocks(const std::vector<std::string>& lines, std::string_view name,
                               const std::string& file) {
  const std::string start = fmt::format("[{}_START]", name);
  const std::string end = fmt::format("[{}_END]", name);
  const auto refuse = [&](std::size_t index, const std::string& found, const std::string& lacking) {
    throw UsageError(fmt::format("{}:{}: this {} has no {} of its own. Add one, or remove it.", file,
                                 index + 1, found, lacking));
  };
  std::vector<Block> blocks;
  bool is_open = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const bool starts = has_marker(lines[index], name, "START");
    if (starts == has_marker(lines[index], name, "END")) continue;  // A line with both only speaks of them.
    if (starts && is_open) refuse(blocks.back().start, start, end);
    if (!starts && !is_open) refuse(index, end, start);
    if (starts) blocks.push_back({index});
    blocks.back().end = index;
    is_open = starts;
  }
  if (is_open) refuse(blocks.back().start, start, end);
  return blocks;
}

std::vector<std::string> block_texts(const std::string& text, std::string_view name,
                                     const std::string& file) {
  const std::vector<std::string> lines = lines_of(text);
  std::vector<std::string> texts;
  for (const Block& block : find_blocks(lines, name, file)) texts.push_back(join_lines(inside(block, lines)));
  return texts;
}

std::string outside_blocks(const std::string& text, std::string_view name) {
  return replace_blocks(text, name, std::vector<std::string>(find_blocks(lines_of(text), name, "").size()));
}

std::vector<bool> changeable_lines(const std::vector<std::string>& lines, const std::string& file) {
  std::vector<bool> is_free(lines.size(), find_blocks(lines, evolve, file).empty());
  for (const std::string_view name : {evolve, reference, user_instructions}) {
    for (const Block& block : find_blocks(lines, name, file)) {
      for (std::size_t index = block.start + 1; index < block.end; ++index) is_free[index] = name == evolve;
    }
  }
  return is_free;
}

std::string replace_blocks(const std::string& text, std::string_view name,
                           const std::vector<std::string>& texts) {
  const std::vector<std::string> all = lines_of(text);
  const LineSpan lines = all;
  std::string result;
  std::size_t copied = 0;
  auto next = texts.begin();
  for (const Block& block : find_blocks(all, name, "")) {
    result += join_lines(lines.subspan(copied, block.start + 1 - copied));
    copied = block.end;

    const std::string wanted = indentation(inside(block, lines)).value_or(indentation_of(lines[block.start]));
    const std::vector<std::string> content = lines_of(*next++);
    const std::string added =
        wanted.substr(std::min(wanted.size(), indentation(content).value_or(wanted).size()));
    result += indented(join_lines(content), added);
  }
  return result + join_lines(lines.subspan(copied));
}

}  // namespace kernel_gate::optimize
