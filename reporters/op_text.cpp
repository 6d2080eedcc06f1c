#include "reporters/op_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/result/units.hpp"

namespace kernel_gate {

std::string label_of(const Op& op) {
  return op.within.empty() ? op.name : fmt::format("{} in {}", op.name, op.within);
}

std::string count_other_modules(const Op& op) {
  return op.modules > 1 ? fmt::format(" and {} more", op.modules - 1) : "";
}

std::string module_of(const Op& op) {
  return op.module + count_other_modules(op);
}

std::string format_calls(double calls) {
  const bool is_whole = calls >= 10 || std::abs(calls - std::round(calls)) < 0.005;
  return fmt::format("{:.{}f}", calls, is_whole ? 0 : 2);
}

std::string format_added_time(double seconds) {
  return (seconds < 0 ? "-" : "+") + format_time(std::abs(seconds));
}

std::string format_amount(double amount, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  std::size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) amount /= 1000;
  return fmt::format("{:.3g} {}{}", amount, prefixes.at(prefix), unit);
}

std::string describe_roof(const Op& op) {
  if (!op.roof) return "";
  std::string bound = fmt::format("{}-bound", name_of(op.roof->bound));
  if (op.roof->bound == Bound::launch || op.seconds <= 0) return bound;
  const double share = op.roof->limit_seconds / op.seconds;
  return share >= 1 ? bound + ", at the limit"
                    : fmt::format("{}, at {} of the limit", bound, format_share(share));
}

std::string describe_peaks(const Peaks& peaks) {
  std::vector<std::string> parts;
  for (const auto& [dtype, rate] : peaks.operations_a_second)
    parts.push_back(fmt::format("{} in {}", format_amount(rate, "FLOP/s"), dtype));
  if (!peaks.bandwidths.empty()) {
    const double cached =
        std::ranges::max(peaks.bandwidths, {}, &Peaks::Bandwidth::bytes_a_second).bytes_a_second;
    const double uncached = peaks.bandwidths.back().bytes_a_second;
    parts.push_back(format_amount(uncached, "B/s") + " from memory");
    if (cached > uncached) parts.push_back(fmt::format("up to {} from caches", format_amount(cached, "B/s")));
  }
  return fmt::format("Measured peaks: {}; the smallest op takes {}.", fmt::join(parts, ", "),
                     format_time(peaks.launch_seconds));
}

std::string describe_suggestion(const Suggestion& suggestion) {
  const std::string place = suggestion.source.place();
  return fmt::format("{}{} {} That saves at most {} of the call.",
                     place.empty() ? "" : fmt::format("`{}`: ", place), suggestion.finding, suggestion.fix,
                     format_share(suggestion.most_gain));
}

std::string trusted_link(const Suggestion& suggestion) {
  const std::string& link = suggestion.link;
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view(":/._-").find(letter) != std::string_view::npos;
  };
  const bool is_known = std::ranges::any_of(
      std::array{"https://pytorch.org/", "https://docs.pytorch.org/", "https://docs.nvidia.com/"},
      [&](const char* start) { return link.starts_with(start); });
  constexpr std::size_t longest = 200;
  return is_known && link.size() <= longest && std::ranges::all_of(link, is_plain) ? link : "";
}

}  // namespace kernel_gate
