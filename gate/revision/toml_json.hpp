#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kernel_gate {

/// Its tables, arrays and strings; other values become null. Text that is not TOML gives null too.
nlohmann::json toml_as_json(const std::string& text);

}  // namespace kernel_gate
