#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kernel_gate {

/// JSON from outside, read forgivingly: whatever is missing, malformed or of another type reads as empty.
class JsonText {
 public:
  JsonText() = default;
  explicit JsonText(std::string_view text);

  JsonText operator[](const char* key) const;

  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_true() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t whole() const;
  [[nodiscard]] std::vector<JsonText> items() const;
  /// An object's values; those that are not text, as JSON.
  [[nodiscard]] std::vector<std::string> values() const;

 private:
  [[nodiscard]] JsonText part(const nlohmann::json& value) const;

  std::shared_ptr<const nlohmann::json> value_;  ///< Keeps the whole document alive.
};

/// With its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(const std::string& text);

}  // namespace kernel_gate
