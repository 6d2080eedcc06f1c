#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kernel_gate {

/// Seconds since 1970.
using UnixTime = std::int64_t;

inline constexpr UnixTime seconds_a_day = 86'400;

UnixTime current_time();

/// RFC 3339: "2026-03-01T12:00:00Z".
std::string format_utc(UnixTime time);

/// Any time of RFC 3339; empty for other text.
std::optional<UnixTime> parse_time(const std::string& text);

}  // namespace kernel_gate
