#include "gate/result/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace kernel_gate {

std::string format_time(double seconds) {
  double value = seconds * 1e9;
  std::size_t unit = 0;
  constexpr std::array units{"ns", "us", "ms", "s"};
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const int decimals = static_cast<int>(value < 99.95) + static_cast<int>(value < 9.995);
  return fmt::format("{:.{}f} {}", value, decimals, units.at(unit));
}

std::string format_change(double fraction) {
  const double percent = fraction * 100;
  if (percent > 99999) return ">+99999%";
  if (std::abs(percent) < 0.05) return "0.0%";
  return fmt::format("{:+.{}f}%", percent, std::abs(percent) < 99.95 ? 1 : 0);
}

std::string format_percent(double fraction) {
  return fmt::format("{:.6g}%", fraction * 100);
}

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string yaml_text(const std::string& text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '/' || c == '.';
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool needs_escape = letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ';
    quoted += needs_escape ? fmt::format("\\x{:02x}", letter) : std::string(1, letter);
  }
  return quoted + '"';
}

}  // namespace kernel_gate
