#include "gate/optimize/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "gate/optimize/markers.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::string_view marker = "[tune]";
constexpr auto nowhere = std::string::npos;

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::size_t end_of_name(std::string_view text, std::size_t start) {
  while (start < text.size() && is_in_name(text[start])) ++start;
  return start;
}

/// The first of `stops`, or closing bracket, that is outside quotes and brackets; else the text's size.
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

std::vector<std::string> read_values(const std::string& text) {
  std::vector<std::string> values = split_outside(text, ",");
  if (values.size() == 1) values = split_outside(text, " \t");
  const bool is_bracketed =
      values.size() == 1 && text.find_first_of("([{") == 0 && find_outside(text, 1, "") + 1 == text.size();
  return is_bracketed ? split_outside(text.substr(1, text.size() - 2), ",") : values;
}

/// Where the value starts that the word ending at `end` is given: by `=`, by a key's colon, or by a
/// directive.
std::optional<std::size_t> value_after(std::string_view code, std::size_t end) {
  std::size_t next = code.find_first_not_of(" \t", end);
  if (next == nowhere) return std::nullopt;
  if (trim(code).starts_with('#')) return next;
  if (code.substr(next, 2) == "\":" || code.substr(next, 2) == "':")
    return code.find_first_not_of(" \t", next + 2);
  if (code[next] == ':') next = find_outside(code, next, "=,");  // An annotation.
  if (!code.substr(next).starts_with('=') || code.substr(next).starts_with("==")) return std::nullopt;
  return code.find_first_not_of(" \t", next + 1);
}

struct Assignment {
  std::string name;
  std::size_t start = 0;
  std::string value;
};

std::vector<Assignment> assignments_in(std::string_view code) {
  std::vector<Assignment> found;
  const bool is_directive = trim(code).starts_with('#');
  int words = 0;
  for (std::size_t start = 0; start < code.size(); ++start) {
    const std::size_t end = end_of_name(code, start);
    if (end == start) continue;
    const auto value = is_directive && ++words != 2 ? std::nullopt : value_after(code, end);
    // An annotation's words lead to the value that its name has.
    if (value && *value != nowhere && (found.empty() || found.back().start != *value)) {
      found.push_back({std::string(code.substr(start, end - start)), *value,
                       trim(code.substr(*value, find_outside(code, *value, ",;") - *value))});
    }
    start = end;
  }
  return found;
}

/// Splits "BLOCK: 16, 32", "BLOCK = 16, 32" or "BLOCK in (16, 32)". The name may be missing.
std::pair<std::string, std::string> split_name(const std::string& declaration) {
  const std::size_t end = end_of_name(declaration, 0);
  const std::string rest = trim(declaration.substr(end));
  for (const std::string_view separator : {":", "=", "in "}) {
    if (rest.starts_with(separator) && !rest.starts_with("::"))
      return {declaration.substr(0, end), trim(rest.substr(separator.size()))};
  }
  return {"", declaration};
}

Parameter read_parameter(const std::string& declaration, std::vector<Assignment> assignments,
                         const std::string& where) {
  const auto [name, values] = split_name(declaration);
  std::erase_if(assignments,
                [&wanted = name](const Assignment& each) { return !wanted.empty() && each.name != wanted; });
  if (assignments.size() != 1) {
    throw UsageError(fmt::format(
        "{}: [TUNE] needs its line to set {} once. Write it as in `f(BLOCK=16)  # [TUNE] BLOCK: 16, 64`.",
        where, name.empty() ? "one value, or to be told a name, and to set that" : "`" + name + "`"));
  }
  const Assignment& assignment = assignments.front();
  Parameter parameter{.name = assignment.name, .offset = assignment.start};
  for (std::string& value : read_values(values)) {
    if (std::ranges::count(parameter.values, value) == 0) parameter.values.push_back(std::move(value));
  }
  if (std::ranges::count(parameter.values, assignment.value) == 0)
    parameter.values.insert(parameter.values.begin(), assignment.value);
  if (parameter.values.size() < 2)
    throw UsageError(
        fmt::format("{}: [TUNE] gives `{}` no other value. List some, as in `[TUNE] 16, 64, 256`.", where,
                    parameter.name));
  parameter.own = static_cast<std::size_t>(std::ranges::find(parameter.values, assignment.value) -
                                           parameter.values.begin());
  return parameter;
}

/// Where the comment starts that holds the marker at `place`. Empty if the line is nothing but comment.
std::optional<std::size_t> comment_start(const std::string& line, std::size_t place, bool is_python) {
  const std::size_t start = is_python ? line.find('#') : std::min(line.find("//"), line.find("/*"));
  return start < place && !trim(line.substr(0, start)).empty() ? std::optional(start) : std::nullopt;
}

std::vector<Parameter> parameters_on(const std::string& line, const std::string& where, bool is_python) {
  constexpr std::size_t longest_line = 4000;
  const std::size_t place = lower_case(line).find(marker);
  const auto comment = place == nowhere ? std::nullopt : comment_start(line, place, is_python);
  if (!comment) return {};
  if (line.size() > longest_line)
    throw UsageError(
        fmt::format("{}: a line with [TUNE] may have {} bytes. List fewer values.", where, longest_line));
  std::string declarations = line.substr(place + marker.size());
  declarations = trim(declarations.substr(0, std::min(declarations.find("*/"), declarations.find(" # "))));
  std::vector<std::string> pieces = split_outside(declarations, ";");
  if (pieces.empty()) pieces.emplace_back();
  std::vector<Parameter> found;
  for (const std::string& piece : pieces)
    found.push_back(read_parameter(piece, assignments_in(std::string_view(line).substr(0, *comment)), where));
  std::ranges::sort(found, {}, &Parameter::offset);
  const auto overlaps = [](const Parameter& one, const Parameter& next) {
    return one.offset + one.values[one.own].size() > next.offset;
  };
  if (std::ranges::adjacent_find(found, overlaps) != found.end())
    throw UsageError(where + ": two [TUNE] declarations change the same text. Keep one.");
  return found;
}

}  // namespace

bool declares_parameters(const std::string& text) {
  return mentions(lower_case(text), marker);
}

std::vector<Parameter> find_parameters(const std::string& text, const std::string& file) {
  const std::vector<std::string> lines = lines_of(text);
  const std::vector<Block> blocks = find_blocks(lines, evolve, file);
  std::vector<Parameter> parameters;
  std::size_t settings = 1;
  for (std::size_t index = 0, offset = 0; index < lines.size(); offset += lines[index++].size() + 1) {
    const auto holds = [&](const Block& block) { return block.start < index && index < block.end; };
    if (!blocks.empty() && std::ranges::none_of(blocks, holds)) continue;
    const std::string where = fmt::format("{}:{}", file, index + 1);
    for (Parameter& parameter : parameters_on(lines[index], where, file.ends_with(".py"))) {
      parameter.offset += offset;
      settings *= parameter.values.size();
      if (settings > most_settings)
        throw UsageError(fmt::format("{}: the [TUNE] values make more than {} settings. List fewer.", where,
                                     most_settings));
      parameters.push_back(std::move(parameter));
    }
  }
  return parameters;
}

std::string apply_setting(std::string text, const std::vector<Parameter>& parameters,
                          const Setting& setting) {
  for (std::size_t index = parameters.size(); index-- > 0;) {
    const Parameter& parameter = parameters[index];
    text.replace(parameter.offset, parameter.values[parameter.own].size(), parameter.values[setting[index]]);
  }
  return text;
}

std::string describe_setting(const std::vector<Parameter>& parameters, const Setting& setting) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < parameters.size(); ++index)
    parts.push_back(parameters[index].name + "=" + parameters[index].values[setting[index]]);
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace kernel_gate::optimize
