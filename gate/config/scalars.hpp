#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gate/config/node.hpp"
#include "gate/result/vocabulary.hpp"

// Single values as people type them. Each throws UsageError with the place and the fix.
namespace kernel_gate {

/// "2%", "2 %" or "0.02", as a fraction. A bare number above 0.2 could mean either, and is refused.
double read_percentage(const Node& node);
/// "0.95" or "95%".
double read_probability(const Node& node);
/// "90", "90s", "1.5 min", "500ms" or "1h", in seconds.
double read_duration(const Node& node);
/// "500 MB" or "2GiB", in bytes.
std::uintmax_t read_size(const Node& node);
/// "2.50" or "$2.50".
double read_price(const Node& node);
/// "1e-3" or "0.1%".
double read_tolerance(const Node& node);
std::int64_t read_count(const Node& node, std::int64_t most);
bool read_switch(const Node& node);

/// The canonical name: "float16" for "FP16", "half" or "torch.float16".
std::string read_dtype(const Node& node);
std::string read_runtime(const Node& node);
Device read_device(const Node& node);

/// Relative to the repository's root, and inside it.
std::string read_repository_path(const Node& node);

/// The index of the value among `names`.
std::size_t read_choice(const Node& node, const std::vector<std::string_view>& names);

template <typename Enum>
Enum read_word(const Node& node) {
  return static_cast<Enum>(read_choice(node, {Names<Enum>::all.begin(), Names<Enum>::all.end()}));
}

/// A map of arguments as a JSON object. Unquoted numbers, booleans and nulls keep their types.
std::string read_arguments(const Node& node);

/// `arguments`, with the values of `earlier` for the names that both have.
std::string with_earlier_values(const std::string& arguments, const std::string& earlier);

}  // namespace kernel_gate
