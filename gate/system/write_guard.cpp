#include "gate/system/write_guard.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "gate/system/environment.hpp"
#include "gate/system/files.hpp"
#include "gate/system/sandbox/landlock.hpp"
#include "gate/system/sandbox/steps.hpp"

namespace kernel_gate {
namespace {

void guard_with_mounts(const WriteGuard& guard) {
  if (geteuid() == 0) {  // In a user namespace, root could no longer read other users' files.
    sandbox::require(unshare(CLONE_NEWNS), "make a mount namespace");
  } else {
    sandbox::enter_user_namespace();
  }
  sandbox::require(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "keep the mounts apart");
  const auto mount_again = [](const fs::path& path) {
    return mount(path.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
  };
  std::vector<fs::path> writable = guard.writable;
  std::erase_if(writable, [](const fs::path& path) { return access(path.c_str(), W_OK) != 0; });
  for (const fs::path& path : guard.read_only) {
    if (!entry_exists(path)) continue;
    if (!mount_again(path)) throw_system_error("make " + path.string() + " read-only");
    sandbox::set_attributes(path, MS_RDONLY, 0, AT_RECURSIVE);
  }
  for (const fs::path& path : writable) {
    if (mount_again(path)) sandbox::set_attributes(path, 0, MS_RDONLY, 0);
  }
}

/// Landlock can only allow, so it is given all that lies beside the way to a read-only path.
void guard_with_landlock(const WriteGuard& guard) {
  constexpr std::uint64_t writes = (sandbox::all_of_version_2 | sandbox::truncation) & ~sandbox::reads;
  const sandbox::Rules rules(writes);

  std::set<fs::path> ways;
  std::set<std::pair<dev_t, ino_t>> closed;  // Not by name: a container may mount one folder twice.
  for (const fs::path& path : guard.read_only) {
    for (fs::path step = path; step.has_relative_path(); step = step.parent_path()) {
      if (struct stat status{}; stat(step.c_str(), &status) == 0)
        closed.emplace(status.st_dev, status.st_ino);
      ways.insert(step.parent_path());
    }
  }
  // Compilers make these on first use, which they could not do in a home that is on the way.
  if (const auto home = environment_variable("HOME"); home && ways.contains(*home)) {
    for (const char* name : {"/.cache", "/.triton", "/.nv", "/.cupy"}) mkdir((*home + name).c_str(), 0700);
  }
  const auto allow = [&](const fs::path& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0 && !closed.contains({status.st_dev, status.st_ino}))
      rules.allow(path, writes);
  };
  for (const fs::path& way : ways) {
    std::error_code error;
    for (fs::directory_iterator entry(way, error), end; entry != end; entry.increment(error))
      allow(entry->path());
  }
  for (const fs::path& path : guard.writable) allow(path);
  sandbox::require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  rules.apply();
}

bool can_guard_with(WriteGuard::Method method) {
  const pid_t trial = fork();
  if (trial == 0) {
    try {
      WriteGuard{.method = method, .read_only = {"/etc"}}.enter();
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 1;
  while (trial > 0 && waitpid(trial, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

}  // namespace

WriteGuard::Method WriteGuard::available() {
  static const Method best = [] {
    if (can_guard_with(Method::mounts)) return Method::mounts;
    return can_guard_with(Method::landlock) ? Method::landlock : Method::none;
  }();
  return best;
}

void WriteGuard::enter() const {
  if (method == Method::mounts) guard_with_mounts(*this);
  if (method == Method::landlock) guard_with_landlock(*this);
}

}  // namespace kernel_gate
