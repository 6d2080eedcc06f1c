#include "gate/remote/wire.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

namespace kernel_gate::remote {
namespace {

constexpr std::string_view marker = "kernel-gate:";
constexpr std::size_t longest_body = std::size_t{1} << 30U;
constexpr std::size_t longest_line = 4096;

std::optional<std::pair<Kind, std::size_t>> read_header(std::string_view line) {
  const std::size_t space = line.find(' ');
  if (!line.starts_with(marker) || space == std::string_view::npos) return std::nullopt;
  const auto kind = from_name<Kind>(line.substr(marker.size(), space - marker.size()));
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(line.data() + space + 1, line.data() + line.size(), size);
  if (!kind || error != std::errc() || end != line.data() + line.size() || size > longest_body)
    return std::nullopt;
  return std::pair(*kind, size);
}

}  // namespace

std::string frame(Kind kind, std::string_view body) {
  return fmt::format("\n{}{} {}\n{}\n", marker, name_of(kind), body.size(), body);
}

std::optional<Message> Unframer::next(std::string& noise) {
  while (true) {
    const std::string_view rest = std::string_view(pending_).substr(used_);
    const std::size_t length = std::min(rest.find('\n'), longest_line);
    if (length >= rest.size()) break;
    if (const auto header = read_header(rest.substr(0, length))) {
      const auto [kind, size] = *header;
      if (rest.size() < length + 1 + size) break;
      used_ += length + 1 + size;
      return Message{kind, std::string(rest.substr(length + 1, size))};
    }
    if (length > 0) noise += rest.substr(0, length + 1);
    used_ += length + 1;
  }
  pending_.erase(0, std::exchange(used_, 0));
  return std::nullopt;
}

}  // namespace kernel_gate::remote
