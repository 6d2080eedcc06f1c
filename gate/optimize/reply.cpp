#include "gate/optimize/reply.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/system/text.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::size_t longest_idea = 200;
constexpr std::size_t shortest_fence = 3;

using Line = std::vector<std::string>::const_iterator;

std::size_t fence_length(const std::string& line) {
  const std::string text = trim(line);
  const std::size_t length = std::min(text.find_first_not_of('`'), text.size());
  const bool is_fence = line.find('`') <= shortest_fence && length >= shortest_fence &&
                        text.find('`', length) == std::string::npos;
  return is_fence ? length : 0;
}

/// Leaves `line` at the closing fence.
std::string take_block(Line& line, Line end) {
  const std::size_t length = fence_length(*line);
  const std::size_t indent = line->find('`');
  std::string code;
  for (++line; line != end; ++line) {
    if (fence_length(*line) >= length && fence_length(*line) == trim(*line).size()) return code;
    code += line->substr(std::min({indent, line->find_first_not_of(' '), line->size()})) + '\n';
  }
  throw UnusableReply("The reply ends in the middle of its code, so it was cut short.");
}

/// Some local models think aloud first, drafts included.
std::string without_thinking(const std::string& text) {
  constexpr std::string_view close = "</think>";
  const auto end = text.find(close);
  return trim(text).starts_with("<think>") && end != std::string::npos ? text.substr(end + close.size())
                                                                       : text;
}

}  // namespace

ReplyParts read_reply(const std::string& text, Fences fences) {
  const std::vector<std::string> lines = lines_of(replace_all(without_thinking(text), "\r\n", "\n"));
  if (fences == Fences::optional && !trim(text).empty() && std::ranges::none_of(lines, fence_length))
    return {"", {join_lines(lines)}};
  ReplyParts parts;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (fence_length(*line) > 0) {
      if (std::string code = take_block(line, lines.end()); !trim(code).empty())
        parts.code.push_back(std::move(code));
      continue;
    }
    const std::string prose = trim(replace_all(*line, "**", ""));
    const bool is_named = lower_case(prose).starts_with("idea:");
    if (is_named || parts.idea.empty())
      parts.idea = is_named ? trim(prose.substr(prose.find(':') + 1)) : prose;
  }
  if (parts.code.empty()) throw UnusableReply("The reply has no code in a fenced block.");
  parts.idea = shortened(printable_line(parts.idea), longest_idea);
  return parts;
}

const std::string& longest_of(const std::vector<std::string>& texts) {
  return *std::ranges::max_element(texts, {}, &std::string::size);
}

std::string fenced(std::string_view text, std::string_view language) {
  std::string fence(shortest_fence, '`');
  while (mentions(text, fence)) fence += fence;
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

}  // namespace kernel_gate::optimize
