#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// 128-bit XXH3 in hexadecimal: for cache keys, not for security.
namespace kernel_gate {

std::string hash_text(std::string_view text);

/// Each file's name and hash, joined. One that cannot be read counts as empty.
std::string hash_files(const std::filesystem::path& root, const std::vector<std::string>& files);

/// Covers the name, the content and the executable bit of every file, and the target of every link.
std::string hash_tree(const std::filesystem::path& root);

}  // namespace kernel_gate
