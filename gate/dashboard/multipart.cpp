#include "gate/dashboard/multipart.hpp"

#include <cstring>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {
namespace {

constexpr std::size_t most_parts = 100;
constexpr std::size_t longest_part_header = 8192;

void require_well_formed(bool holds) {
  if (!holds)
    throw UsageError("The body is not whole multipart/form-data. Send it as `curl -F file=@FILE` does.");
}

/// From `kind; name=value; other="a value"`. Browsers write a quote as %22, and use no backslash for that.
std::optional<std::string> header_parameter(std::string_view header, std::string_view name) {
  for (auto start = header.find(';'); start != std::string_view::npos;) {
    const auto equals = header.find('=', start);
    if (equals == std::string_view::npos) break;
    const bool is_quoted = header.substr(equals + 1).starts_with('"');
    const auto first = equals + (is_quoted ? 2 : 1);
    const auto end = header.find(is_quoted ? '"' : ';', first);
    if (lower_case(trim(header.substr(start + 1, equals - start - 1))) == name) {
      const std::string value(header.substr(first, end - first));
      return is_quoted ? replace_all(value, "%22", "\"") : trim(value);
    }
    start = header.find(';', end);
  }
  return std::nullopt;
}

/// In linear time, whatever the body holds.
std::size_t find_delimiter(std::string_view text, std::string_view delimiter) {
  const void* found = memmem(text.data(), text.size(), delimiter.data(), delimiter.size());
  require_well_formed(found != nullptr);
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

FormPart read_part(std::string_view text) {
  const auto end = text.substr(0, longest_part_header).find("\r\n\r\n");
  require_well_formed(end != std::string_view::npos);
  FormPart part{.content = text.substr(end + 4)};
  for (const std::string& line : split(text.substr(0, end), '\n')) {
    if (!lower_case(line).starts_with("content-disposition:")) continue;
    part.name = header_parameter(line, "name").value_or("");
    part.file_name = header_parameter(line, "filename");
  }
  require_well_formed(!part.name.empty());
  return part;
}

}  // namespace

std::vector<FormPart> read_multipart(std::string_view content_type, std::string_view body) {
  const std::string boundary = header_parameter(content_type, "boundary").value_or("");
  require_well_formed(!boundary.empty());
  const std::string delimiter = "\r\n--" + boundary;
  body.remove_prefix(find_delimiter(body, delimiter.substr(2)) + delimiter.size() - 2);
  std::vector<FormPart> parts;
  while (!body.starts_with("--")) {
    require_well_formed(parts.size() < most_parts);
    const std::size_t end = find_delimiter(body, delimiter);
    parts.push_back(read_part(body.substr(0, end)));
    body.remove_prefix(end + delimiter.size());
  }
  return parts;
}

}  // namespace kernel_gate::dashboard
