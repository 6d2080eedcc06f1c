#pragma once

#include <string>
#include <vector>

// Values that a comment on or above their line declares tunable: `BLOCK = 16  # [TUNE] 16, 64, 256`.
namespace kernel_gate::optimize {

inline constexpr std::size_t most_settings = 100'000;

struct Parameter {
  std::string name;
  std::vector<std::string> values;  ///< The file's own is among them.
  std::size_t own = 0;
  std::size_t offset = 0;  ///< Of the own value, in the file's text.
};

/// An index in each parameter's values.
using Setting = std::vector<std::size_t>;

bool declares_parameters(const std::string& text);

/// In the order of the text. Only those on lines that may change. Throws UsageError with
/// `file` and the line, also beyond `most_settings`.
std::vector<Parameter> find_parameters(const std::string& text, const std::string& file);

std::string apply_setting(std::string text, const std::vector<Parameter>& parameters, const Setting& setting);

/// "BLOCK=64, num_warps=4"
std::string describe_setting(const std::vector<Parameter>& parameters, const Setting& setting);

}  // namespace kernel_gate::optimize
