#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernel_gate {

/// Of prose that is wrapped, in characters.
constexpr std::size_t line_width = 110;

/// Valid UTF-8 with no escape sequences and no control characters but newlines, so that it cannot steer a
/// terminal.
std::string printable(std::string_view text);

/// The same, with spaces for newlines.
std::string printable_line(std::string_view text);

/// Cut to `most_bytes`, between characters, with "..." for what is left out of its middle.
std::string shortened(std::string_view text, std::size_t most_bytes);

/// In characters.
std::size_t display_width(std::string_view text);

/// One line for each list of cells, which are all equally long.
std::vector<std::string> align_columns(const std::vector<std::vector<std::string>>& lines);

/// A workload's output, each line behind a bar, so that it cannot pass for the gate's. Empty if that is.
std::string quoted_log(std::string_view log);

/// Breaks lines at spaces, and puts `indent` before each.
std::string wrap(std::string_view text, std::string_view indent, std::size_t width);

}  // namespace kernel_gate
