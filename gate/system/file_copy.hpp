#pragma once

#include <cstdint>
#include <filesystem>

namespace kernel_gate {

/// Copies a file to a new one, and takes the bytes that this needs from `room`: none for holes, and none at
/// all where the file system can share blocks. False, with nothing left behind, if it does not fit or fails.
bool copy_within(const std::filesystem::path& from, const std::filesystem::path& to, std::uintmax_t& room);

/// Whether two files have the same bytes and are both executable or both not, or two links the same target.
bool are_alike(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace kernel_gate
