#include "gate/optimize/reply_stream.hpp"

namespace kernel_gate::optimize {

void EventReader::read(std::string_view body, const std::function<void(const nlohmann::json&)>& take) {
  constexpr std::string_view field = "data:";
  for (std::size_t end = 0; (end = body.find('\n', done_)) != std::string::npos; done_ = end + 1) {
    const std::string_view line = body.substr(done_, end - done_);
    if (!line.starts_with(field)) continue;
    if (const nlohmann::json event = parse_json(line.substr(field.size())); event.is_object()) take(event);
  }
}

bool is_going_in_circles(std::string_view text) {
  // Unrolled code and tables of zeros repeat themselves too, but not for so long.
  constexpr std::size_t span = 6000;
  constexpr std::size_t least_copies = 6;
  if (text.size() < span) return false;
  const std::string_view end = text.substr(text.size() - span);
  for (std::size_t period = 1; period <= span / least_copies; ++period) {
    if (end.starts_with(end.substr(period))) return true;
  }
  return false;
}

}  // namespace kernel_gate::optimize
