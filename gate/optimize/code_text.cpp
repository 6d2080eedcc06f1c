#include "gate/optimize/code_text.hpp"

#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

}  // namespace

std::size_t end_of_name(std::string_view text, std::size_t start) {
  while (start < text.size() && is_in_name(text[start])) ++start;
  return start;
}

std::size_t find_outside(std::string_view text, std::size_t from, std::string_view stops) {
  int depth = 0;
  for (; from < text.size(); ++from) {
    const std::string_view letter = text.substr(from, 1);
    if (depth == 0 && (mentions(stops, letter) || mentions(")]}", letter))) return from;
    if (mentions("\"'", letter)) from = std::min(text.find(letter, from + 1), text.size());
    depth += static_cast<int>(mentions("([{", letter)) - static_cast<int>(mentions(")]}", letter));
  }
  return text.size();
}

std::vector<std::string> split_outside(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = find_outside(text, start, separators);
    if (std::string piece = trim(text.substr(start, end - start)); !piece.empty())
      pieces.push_back(std::move(piece));
    start = end + 1;
  }
  return pieces;
}

bool mentions_name(std::string_view text, std::string_view name) {
  for (auto place = text.find(name); !name.empty() && place != std::string_view::npos;
       place = text.find(name, place + 1)) {
    if ((place == 0 || !is_in_name(text[place - 1])) && end_of_name(text, place) == place + name.size())
      return true;
  }
  return false;
}

std::string indentation_of(const std::string& line) {
  return line.substr(0, line.find_first_not_of(" \t"));
}

std::string indented(std::string_view text, const std::string& indentation) {
  std::string result;
  for (const std::string& line : lines_of(text)) result += (line.empty() ? "" : indentation) + line + '\n';
  return result;
}

}  // namespace kernel_gate::optimize
