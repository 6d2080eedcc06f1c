#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gate/system/descriptor.hpp"

namespace kernel_gate {

namespace fs = std::filesystem;

/// Up to `most_bytes` from the start of a file; empty if it cannot be read.
std::optional<std::string> read_start(const fs::path& path, std::size_t most_bytes);

/// A file that the user named. Throws UsageError if it cannot be read or is longer than `most_bytes`.
std::string read_input_file(const fs::path& path, std::size_t most_bytes);

/// Writes a file of the gate's own, making its folders.
void write_file(const fs::path& path, std::string_view content);

/// An empty one that only its owner can read, unless there is one. Throws UsageError.
void create_private_file(const fs::path& file);

/// False for links, devices and pipes, such as /dev/stdout, which are written through.
bool is_replaceable(const fs::path& path);

/// Throws UsageError unless `write_output_file` can be expected to work. Makes the file's folders.
void require_writable(const fs::path& path);

/// Writes a file that the user named. A regular file is replaced whole or not at all.
void write_output_file(const fs::path& path, std::string_view content);

/// The same, and a file that is there keeps its permissions.
void replace_users_file(const fs::path& path, std::string_view content);

/// Whether `path` is `directory` or lies below it, going by the names alone.
bool is_within(const fs::path& path, const fs::path& directory);
bool is_within_any(const fs::path& path, const std::vector<fs::path>& directories);

/// True for a dangling link too.
bool entry_exists(const fs::path& path);

/// Copies a file or a link, making its folders and replacing what is there.
void copy_entry(const fs::path& from, const fs::path& to);

/// The files and links below `root`, relative to it and sorted. `.git` is left out.
std::vector<std::string> list_files(const fs::path& root);

/// The links among them.
std::vector<std::string> list_links(const fs::path& root);

/// The entries of a folder, by the time of their last change. Empty if there is no such folder.
std::vector<fs::path> newest_first(const fs::path& folder);

/// Removes a folder, read-only parts included. Never throws.
void remove_tree(const fs::path& root) noexcept;

enum class LockKind { shared, exclusive };

/// An advisory lock, held until the descriptor closes; no descriptor if another process is in the way.
Descriptor try_lock(const fs::path& path, LockKind kind);
Descriptor wait_for_lock(const fs::path& path, LockKind kind);

}  // namespace kernel_gate
