#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "gate/system/sandbox/layout.hpp"
#include "gate/system/sandbox/steps.hpp"

namespace kernel_gate::sandbox {
namespace {

constexpr std::int64_t bytes_for_mount_points = 1 << 20U;

fs::path in_old_root(const fs::path& path) {
  return "/old" + path.string();
}

fs::path in_new_root(const fs::path& path) {
  return "/new" + path.string();
}

void bind(const fs::path& from, const fs::path& to) {
  if (fs::is_directory(from)) {
    fs::create_directories(to);
  } else if (!entry_exists(to)) {
    write_file(to, "");
  }
  require(mount(from.c_str(), to.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "mount " + from.string());
}

/// Root owns the kernel's settings there, and needs no capability to change some.
void mount_processes() {
  const fs::path folder = in_new_root("/proc");
  fs::create_directories(folder);
  require(mount("proc", folder.c_str(), "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount /proc");
  for (const auto& entry : fs::directory_iterator(folder)) {
    const bool is_writable =
        (entry.symlink_status().permissions() & fs::perms::owner_write) != fs::perms::none;
    if (entry.path().filename() != "1" && !entry.is_symlink() && (entry.is_directory() || is_writable))
      bind(entry.path(), entry.path());
  }
}

void pivot(const char* new_root, const char* place_for_old) {
  require(chdir(new_root), "enter the new root");
  require(syscall(SYS_pivot_root, ".", place_for_old), "change the root");
}

}  // namespace

void set_attributes(const fs::path& path, std::uint64_t set, std::uint64_t cleared, unsigned flags) {
  const std::array<std::uint64_t, 4> attributes{set,
                                                cleared};  // struct mount_attr, which old C libraries lack.
  require(syscall(SYS_mount_setattr, AT_FDCWD, path.c_str(), flags, attributes.data(), sizeof attributes),
          "make a mount read-only");
}

void mount_memory(const fs::path& folder, std::int64_t bytes) {
  constexpr std::int64_t most_files = 500'000;
  fs::create_directories(folder);
  const std::string options = fmt::format("size={},nr_inodes={},mode=700", bytes, most_files);
  require(mount("tmpfs", folder.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, options.c_str()), "mount a tmpfs");
}

void build_root(const SandboxView& view, std::int64_t disk_bytes) {
  const Layout layout = lay_out(view);
  // A stage first, from which both roots are in reach. Moving it uncovers the writable folder again.
  mount_memory(view.writable, bytes_for_mount_points);
  fs::create_directory(view.writable / "old");
  pivot(view.writable.c_str(), "old");
  mount_memory("/new", bytes_for_mount_points);

  for (const auto& [path, is_shown] : layout.is_shown) {
    if (std::ranges::count(temporary_folders, path) > 0) {
      mount_memory(in_new_root(path), disk_bytes);
    } else if (is_shown && !layout.shows_parent_of(path)) {
      bind(in_old_root(path), in_new_root(path));
    } else if (!is_shown && layout.shows_parent_of(path)) {
      mount_memory(in_new_root(path), bytes_for_mount_points);
    }
  }
  for (const auto& [link, target] : layout.links) {
    if (entry_exists(in_new_root(link))) continue;
    fs::create_directories(in_new_root(link).parent_path());
    fs::create_symlink(target, in_new_root(link));
  }
  bind(in_old_root(view.writable), in_new_root(view.writable));
  mount_processes();

  constexpr std::uint64_t read_only = 1;
  constexpr std::uint64_t no_setuid = 2;
  constexpr unsigned recursively = 0x8000;
  set_attributes("/new", read_only | no_setuid, 0, recursively);
  for (const char* path : {view.writable.c_str(), temporary_folders[0], temporary_folders[1], "/proc"})
    set_attributes(in_new_root(path), 0, read_only, 0);

  pivot("/new", ".");
  require(umount2(".", MNT_DETACH), "leave the old root");
  require(chdir("/"), "enter the new root");
}

}  // namespace kernel_gate::sandbox
