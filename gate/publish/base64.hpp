#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kernel_gate {

enum class Base64 { usual, for_urls };  ///< The second has no padding.

std::string to_base64(std::string_view bytes, Base64 kind = Base64::usual);
/// Newlines are skipped. Empty for anything else that does not belong.
std::optional<std::string> from_base64(std::string_view text, Base64 kind = Base64::usual);

}  // namespace kernel_gate
