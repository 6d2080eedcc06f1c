#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// 128-bit XXH3 in hexadecimal: for cache keys, not for security.
namespace kernel_gate {

std::string hash_text(std::string_view text);

/// Covers the name, the content and the executable bit of every file, and the target of every link.
std::string hash_tree(const std::filesystem::path& root);

}  // namespace kernel_gate
