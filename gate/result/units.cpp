#include "gate/result/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace kernel_gate {
namespace {

std::string in_units(double value, double step, const std::array<const char*, 4>& units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
  const int decimals = static_cast<int>(value < 99.95) + static_cast<int>(value < 9.995);
  return fmt::format("{:.{}f} {}", value, decimals, units.at(unit));
}

}  // namespace

std::string format_time(double seconds) {
  return in_units(seconds * 1e9, 1000, {"ns", "us", "ms", "s"});
}

std::string format_bytes(double bytes) {
  return in_units(bytes / 1024, 1024, {"KiB", "MiB", "GiB", "TiB"});
}

std::string format_figure(const std::optional<double>& figure) {
  if (!figure) return "";
  return fmt::format("{:.{}f}", *figure,
                     static_cast<int>(std::clamp(2 - std::floor(std::log10(*figure)), 0.0, 15.0)));
}

std::string format_share(double fraction) {
  return fmt::format("{:.{}f}%", fraction * 100, std::abs(fraction) < 0.0095 ? 1 : 0);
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

std::string format_speedup(double factor) {
  return factor < 10 ? fmt::format("{:.2f}x", factor) : fmt::format("{:.1f}x", factor);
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

std::string name_first(const std::set<std::string>& files) {
  return fmt::format("`{}`{}", *files.begin(),
                     files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "");
}

}  // namespace kernel_gate
