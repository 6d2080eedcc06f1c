#include "gate/optimize/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "gate/optimize/code_text.hpp"
#include "gate/optimize/markers.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::string_view marker = "[tune]";
constexpr auto nowhere = std::string::npos;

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
    if (mentions(value, "..") || mentions_name(value, "or") || mentions_name(value, "to"))
      throw UsageError(where +
                       ": [TUNE] takes no range and no prose. List each value, as in `[TUNE] 16, 64, 256`.");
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

std::string without_comment(const std::string& line, bool is_python) {
  return line.substr(0, is_python ? line.find('#') : std::min(line.find("//"), line.find("/*")));
}

/// What follows the marker in a line's comment. On a line of its own, the marker must come first.
std::optional<std::string> declarations_in(const std::string& line, bool is_python) {
  const std::string code = without_comment(line, is_python);
  const std::size_t place = lower_case(line).find(marker, code.size());
  if (place == nowhere || (trim(code).empty() && line.find_first_not_of(" \t#/*") != place))
    return std::nullopt;
  const std::string rest = line.substr(place + marker.size());
  return trim(rest.substr(0, std::min(rest.find("*/"), rest.find(" # "))));
}

/// As in `a, b = 1, 2`. In a call's arguments, no bare value follows a named one.
bool assigns_tuple(const std::string& code) {
  const std::size_t equals = find_outside(code, 0, "=");
  const std::vector<std::string> values = split_outside(std::string_view(code).substr(equals), ",");
  return code.substr(equals).starts_with('=') && values.size() > 1 && end_of_name(values[1], 0) > 0 &&
         !mentions(values[1], "=");
}

std::vector<Parameter> parameters_on(const std::string& code, const std::string& declarations,
                                     const std::string& where) {
  constexpr std::size_t longest_line = 4000;
  if (code.size() + declarations.size() > longest_line)
    throw UsageError(
        fmt::format("{}: a line with [TUNE] may have {} bytes. List fewer values.", where, longest_line));
  if (assigns_tuple(code))
    throw UsageError(where + ": [TUNE] cannot take a tuple apart. Set each value on a line of its own.");
  std::vector<std::string> pieces = split_outside(declarations, ";");
  if (pieces.empty()) pieces.emplace_back();
  std::vector<Parameter> found;
  for (const std::string& piece : pieces) found.push_back(read_parameter(piece, assignments_in(code), where));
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
  const std::vector<bool> is_free = changeable_lines(lines, file);
  const bool is_python = file.ends_with(".py");
  std::vector<Parameter> parameters;
  std::size_t settings = 1;
  std::optional<std::string> declared;
  for (std::size_t index = 0, offset = 0; index < lines.size(); offset += lines[index++].size() + 1) {
    if (const auto own = declarations_in(lines[index], is_python))
      declared = declared ? *declared + "; " + *own : *own;
    const std::string code = without_comment(lines[index], is_python);
    if (trim(code).empty()) continue;
    const auto declarations = std::exchange(declared, std::nullopt);
    if (!declarations || !is_free[index]) continue;
    const std::string where = fmt::format("{}:{}", file, index + 1);
    for (Parameter& parameter : parameters_on(code, *declarations, where)) {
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
