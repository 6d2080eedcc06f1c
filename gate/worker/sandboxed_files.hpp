#pragma once

#include <string>

#include "gate/system/sandbox/sandbox.hpp"

// Files that a worker has written, and names. From a sandbox, no name or link leads to a file of the user's.
namespace kernel_gate {

/// Reads and removes it. Throws std::runtime_error.
std::string take_trace_file(const fs::path& path, const Sandbox* sandbox);

/// Up to `most_bytes` of `path`, with `root` taken for "/". Empty if it cannot be read.
std::string read_within(const fs::path& root, const fs::path& path, std::size_t most_bytes);

}  // namespace kernel_gate
