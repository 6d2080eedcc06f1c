#include "gate/system/sandbox/landlock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "gate/system/sandbox/layout.hpp"
#include "gate/system/sandbox/steps.hpp"

namespace kernel_gate::sandbox {
namespace {

constexpr std::uint64_t file_writes = LANDLOCK_ACCESS_FS_WRITE_FILE | truncation;
// The gate could hang on reading one.
constexpr std::uint64_t special_files = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
                                        LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SOCK;

long landlock_version() {
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

/// Landlock can only allow, so a folder that holds a hidden one is allowed piece by piece.
void show(const Rules& rules, const fs::path& path, const Layout& layout) {
  const auto is_hidden_within = [&](const auto& entry) {
    return !entry.second && is_within(entry.first, path);
  };
  if (std::ranges::none_of(layout.is_shown, is_hidden_within)) return rules.allow(path, reads);
  if (layout.is_shown.contains(path) && !layout.is_shown.at(path)) return;
  rules.allow(path, LANDLOCK_ACCESS_FS_READ_DIR);
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error))
    show(rules, entry->path(), layout);
}

bool has_gpu_driver() {
  return entry_exists("/dev/nvidiactl") || entry_exists("/dev/dxg");
}

}  // namespace

Rules::Rules(std::uint64_t handled) {
  const landlock_ruleset_attr attributes{.handled_access_fs = handled};
  rules_ =
      Descriptor(static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  require(rules_.get(), "start Landlock");
}

void Rules::allow(const fs::path& path, std::uint64_t access) const {
  const Descriptor entry(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (fstat(entry.get(), &status) != 0 || S_ISLNK(status.st_mode)) return;
  if (!S_ISDIR(status.st_mode)) access &= (reads | file_writes) & ~LANDLOCK_ACCESS_FS_READ_DIR;
  const landlock_path_beneath_attr rule{.allowed_access = access, .parent_fd = entry.get()};
  syscall(SYS_landlock_add_rule, rules_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

void Rules::apply() const {
  require(syscall(SYS_landlock_restrict_self, rules_.get(), 0), "apply Landlock");
}

void restrict_writes(const SandboxView& view) {
  if (landlock_version() < 2) return;  // The first forbids renames.
  const Rules rules(all_of_version_2 & ~reads);
  // CUDA names its threads through /proc.
  for (const char* path : {view.writable.c_str(), "/tmp", "/dev", "/proc"})
    rules.allow(path, all_of_version_2 & ~reads);
  rules.apply();
}

std::optional<std::string> find_obstacle_to_landlock() {
  if (landlock_version() < 3) return "Landlock is off, or older than Linux 6.2";
  // A folder of /proc cannot be allowed before its process exists.
  if (has_gpu_driver() && access("/proc/sys/kernel/core_pattern", W_OK) == 0)
    return "CUDA must write to /proc, where this user can change the kernel's settings";
  return std::nullopt;
}

void restrict_files(const SandboxView& view, const fs::path& temporary) {
  const Layout layout = lay_out(view);
  const Rules rules(all_of_version_2 | truncation);
  for (const auto& [path, is_shown] : layout.is_shown) {
    if (is_shown) show(rules, path, layout);
    if (is_shown && is_within(path, "/dev") && !is_within(path, "/dev/shm")) rules.allow(path, file_writes);
  }
  rules.allow("/proc", reads | (has_gpu_driver() ? file_writes : 0));
  for (const fs::path& path : {view.writable, temporary})
    rules.allow(path, (all_of_version_2 | truncation) & ~special_files);
  rules.apply();
}

}  // namespace kernel_gate::sandbox
