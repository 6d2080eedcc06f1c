#pragma once

#include <sys/types.h>

#include <array>

#include "gate/system/sandbox/sandbox.hpp"

// What Sandbox is made of. All throw std::system_error.
namespace kernel_gate::sandbox {

/// Private to one command, and as large as the writable folder.
inline constexpr std::array temporary_folders{"/tmp", "/dev/shm"};

/// Throws if a system call gave a negative result.
void require(long result, const std::string& action);

/// With a mount namespace. The caller keeps its user and group.
void enter_user_namespace();

/// Of the mount at `path`, as mount_setattr does.
void set_attributes(const fs::path& path, std::uint64_t set, std::uint64_t cleared, unsigned flags);

void mount_memory(const fs::path& folder, std::int64_t bytes);

/// Replaces the root of the caller's mount namespace.
void build_root(const SandboxView& view, std::int64_t disk_bytes);

/// For good: capabilities, and risky system calls.
void drop_rights(const SandboxLimits& limits, bool has_namespaces);

/// A second wall behind the read-only mounts of the new root, where the kernel has Landlock.
void restrict_writes(const SandboxView& view);

/// Why Landlock could not take the place of a new root here.
std::optional<std::string> find_obstacle_to_landlock();

/// In the place of a new root. The names and sizes of other files stay visible.
void restrict_files(const SandboxView& view, const fs::path& temporary);

/// Whether these file systems hold `bytes` between them, or one has room for no more files.
bool are_full(const std::vector<fs::path>& folders, std::int64_t bytes);
/// The same for folders that share their file system. It walks them.
bool hold_more_than(const std::vector<fs::path>& folders, std::int64_t bytes);

/// Of the limits on memory and processes.
Breach find_breach(const std::vector<pid_t>& processes, const SandboxLimits& limits);

}  // namespace kernel_gate::sandbox
