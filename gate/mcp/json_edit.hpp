#pragma once

#include <string>
#include <vector>

namespace kernel_gate::mcp {

/// Sets a nested member to `value`, which is JSON, and makes the objects on the way. All other text stays,
/// comments and trailing commas included. Blank text counts as an empty object. Throws UsageError with what
/// is wrong, as a clause.
std::string set_json_member(std::string text, const std::vector<std::string>& path, const std::string& value);

bool has_json_member(const std::string& text, const std::vector<std::string>& path);

}  // namespace kernel_gate::mcp
