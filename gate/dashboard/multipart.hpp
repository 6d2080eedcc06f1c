#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernel_gate::dashboard {

struct FormPart {
  std::string name;
  std::optional<std::string> file_name;
  std::string_view content;  ///< Within the body.
};

/// RFC 7578. Throws UsageError if the body is cut short or malformed.
std::vector<FormPart> read_multipart(std::string_view content_type, std::string_view body);

}  // namespace kernel_gate::dashboard
