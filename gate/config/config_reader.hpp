#pragma once

#include <string>

#include "gate/config/config.hpp"
#include "gate/config/node.hpp"

namespace kernel_gate {

/// Throws UsageError with the place and the fix.
Config read_config(const Node& root);

Config parse_config(std::string text, const std::string& file_name);

}  // namespace kernel_gate
