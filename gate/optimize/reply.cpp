#include "gate/optimize/reply.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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
  const bool is_fence = length >= shortest_fence && text.find('`', length) == std::string::npos;
  return is_fence ? length : 0;
}

/// Leaves `line` at the closing fence.
std::string take_block(Line& line, Line end) {
  const std::size_t length = fence_length(*line);
  const std::size_t indent = line->find('`');
  std::string code;
  for (++line; line != end; ++line) {
    const bool is_bare_fence = fence_length(*line) >= length && fence_length(*line) == trim(*line).size();
    if (is_bare_fence && line->find('`') <= indent + shortest_fence) return code;
    code += line->substr(std::min({indent, line->find_first_not_of(' '), line->size()})) + '\n';
  }
  throw UnusableReply("The reply ends in the middle of its code, so it was cut short.");
}

/// Some local models think aloud first, drafts included.
std::string without_thinking(const std::string& text) {
  constexpr std::string_view close = "</think>";
  const auto end = text.rfind(close);
  return end == std::string::npos ? text : text.substr(end + close.size());
}

/// Bare code may have a fence in a docstring, where it is indented.
bool is_markdown(const std::vector<std::string>& lines) {
  const auto fence = std::ranges::find_if(lines, fence_length);
  return fence != lines.end() &&
         std::none_of(lines.begin(), fence, [](const std::string& line) { return mentions(line, R"(""")"); });
}

/// Code does not start with a capital and three plain words, but for a C++ declaration.
bool starts_with_prose(const std::string& text) {
  const std::string line = replace_all(lines_of(trim(text)).front(), "’", "'");
  const std::vector<std::string> words = split(line, ' ');
  const auto is_word = [](const std::string& word) {
    return std::ranges::all_of(word, [](unsigned char letter) {
      return std::isalpha(letter) != 0 ||
             std::string_view("',.!?-").find(static_cast<char>(letter)) != std::string_view::npos;
    });
  };
  return words.size() >= 3 && std::isupper(static_cast<unsigned char>(line.front())) != 0 &&
         std::all_of(words.begin(), words.begin() + 3, is_word) && !mentions(line, " = ") &&
         !mentions(";{(", line.substr(line.size() - 1));
}

bool is_for_source(const std::string& fence) {
  static const std::set<std::string> others{"bash", "sh",     "shell", "console",
                                            "text", "output", "diff",  "json"};
  return !others.contains(lower_case(trim(trim(fence).substr(fence_length(fence)))));
}

std::string without_blanks(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

}  // namespace

ReplyParts read_reply(const std::string& text, Fences fences) {
  const std::string answer = replace_all(without_thinking(text), "\r\n", "\n");
  const std::vector<std::string> lines = lines_of(answer);
  if (fences == Fences::optional && !trim(answer).empty() && !is_markdown(lines) &&
      !starts_with_prose(answer))
    return {"", {join_lines(lines)}};
  ReplyParts parts;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (fence_length(*line) > 0) {
      const bool is_source = is_for_source(*line);
      if (std::string code = take_block(line, lines.end()); is_source && !trim(code).empty())
        parts.code.push_back(std::move(code));
      continue;
    }
    const std::string prose = trim(replace_all(*line, "**", ""));
    const bool is_named = lower_case(prose).starts_with("idea:");
    if (is_named || parts.idea.empty())
      parts.idea = is_named ? trim(prose.substr(prose.find(':') + 1)) : prose;
  }
  if (parts.code.empty())
    throw UnusableReply(mentions(answer, "```diff") ? "The reply gives a diff. Give the new code itself."
                                                    : "The reply has no code in a fenced block.");
  parts.idea = shortened(printable_line(parts.idea), longest_idea);
  return parts;
}

bool is_quote(const std::string& piece, const std::string& parent) {
  return mentions(without_blanks(parent), without_blanks(piece));
}

std::string choose_code(const std::vector<std::string>& code, const std::string& parent) {
  const std::string known = without_blanks(parent);
  return *std::ranges::max_element(code, {}, [&](const std::string& each) {
    return std::pair(!mentions(known, without_blanks(each)), each.size());
  });
}

std::string fenced(std::string_view text, std::string_view language) {
  std::string fence(shortest_fence, '`');
  while (mentions(text, fence)) fence += fence;
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

}  // namespace kernel_gate::optimize
