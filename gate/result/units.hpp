#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace kernel_gate {

/// Three significant digits in a readable unit: "1.20 ms".
std::string format_time(double seconds);

/// The same for memory: "1.20 MiB".
std::string format_bytes(double bytes);

/// At least three digits, and never an exponent. Empty for none.
std::string format_figure(const std::optional<double>& figure);

/// A share, in whole percent unless it is small: "96%", "0.4%".
std::string format_share(double fraction);

/// A measured change, signed: "+5.1%".
std::string format_change(double fraction);

/// A threshold, without needless digits: "2%", "0.5%".
std::string format_percent(double fraction);

/// "1.25x".
std::string format_speedup(double factor);

/// "1 pair", "2 pairs".
std::string format_count(std::size_t count, std::string_view noun);

/// A name as a value in a configuration file, quoted if it must be.
std::string yaml_text(const std::string& text);

/// "`a.py` and 2 more". There must be one.
std::string name_first(const std::set<std::string>& files);

}  // namespace kernel_gate
