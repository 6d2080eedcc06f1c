#pragma once

#include <string>

#include "gate/config/node.hpp"

namespace kernel_gate {

inline constexpr std::size_t largest_config_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t deepest_config_nesting = 16;
/// Counted with aliases expanded.
inline constexpr std::size_t most_config_values = 50'000;

/// Resolves aliases and merge keys. Throws UsageError with `file_name` and the line, also past the limits.
Node parse_yaml(std::string text, const std::string& file_name);

}  // namespace kernel_gate
