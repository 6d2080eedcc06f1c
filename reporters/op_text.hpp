#pragma once

#include <string>

#include "gate/result/op_profile.hpp"

// Ops and suggestions in words, for every format. In sentences, names are between backticks.
namespace kernel_gate {

/// " and 5 more" if the op stands for several layers; else empty.
std::string count_other_modules(const Op& op);

/// "aten::mm in aten::linear"
std::string label_of(const Op& op);

/// "h.3.mlp and 5 more"; empty outside any module.
std::string module_of(const Op& op);

/// "1", "0.04", "1200"
std::string format_calls(double calls);

/// "+48.0 us"
std::string format_added_time(double seconds);

/// "1.20 G" + `unit`
std::string format_amount(double amount, std::string_view unit);

/// "memory-bound, at 45% of the limit"; empty without a roof.
std::string describe_roof(const Op& op);

/// "Peaks measured here: ..."
std::string describe_peaks(const Peaks& peaks);

/// The finding, the fix and the most that it can gain.
std::string describe_suggestion(const Suggestion& suggestion);

/// Empty unless it leads to PyTorch's or NVIDIA's documentation: a saved result may come from anyone.
std::string trusted_link(const Suggestion& suggestion);

}  // namespace kernel_gate
