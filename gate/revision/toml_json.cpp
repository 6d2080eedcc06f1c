#include "gate/revision/toml_json.hpp"

#include <algorithm>
#include <sstream>
#include <toml.hpp>

namespace kernel_gate {
namespace {

// The parser recurses once for each level, and so does each dot of a key.
constexpr int deepest = 200;

bool is_shallow(const std::string& text) {
  int depth = 0;
  int dots_in_line = 0;
  return std::ranges::all_of(text, [&](char letter) {
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') depth = std::max(0, depth - 1);
    dots_in_line = letter == '\n' || letter == ',' ? 0 : dots_in_line + (letter == '.' ? 1 : 0);
    return std::max(depth, dots_in_line) < deepest;
  });
}

nlohmann::json converted(const toml::value& value) {
  if (value.is_string()) return toml::get<std::string>(value);
  nlohmann::json json;
  if (value.is_array()) {
    for (const toml::value& item : value.as_array()) json.push_back(converted(item));
  } else if (value.is_table()) {
    for (const auto& [key, item] : value.as_table()) json[key] = converted(item);
  }
  return json;
}

}  // namespace

nlohmann::json toml_as_json(const std::string& text) {
  if (!is_shallow(text)) return {};
  try {
    std::istringstream stream(text + "\n");
    return converted(toml::parse(stream));
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace kernel_gate
