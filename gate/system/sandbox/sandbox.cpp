#include "gate/system/sandbox/sandbox.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/process_tree.hpp"
#include "gate/system/sandbox/steps.hpp"

namespace kernel_gate {
namespace {

using sandbox::require;

constexpr int watch_milliseconds = 25;
constexpr int status_if_not_confined = 126;

void write_setting(const char* path, const std::string& text) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  require(file && file.write_all(text) ? 0 : -1, fmt::format("write {}", path));
}

void make_namespaces(const fs::path& writable, std::int64_t bytes) {
  sandbox::enter_user_namespace();
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
  sandbox::mount_memory(writable, bytes);
  // A container can allow all that, and still refuse a new /proc.
  require(unshare(CLONE_NEWPID), "make a process namespace");
  const pid_t trial = fork();
  if (trial == 0)
    _exit(unshare(CLONE_NEWNS) == 0 &&
                  mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0
              ? 0
              : 1);
  int status = 1;
  waitpid(trial, &status, 0);
  if (status != 0) throw std::runtime_error("could not mount /proc");
}

/// Sends one line, which is empty unless it failed, and waits to be killed.
[[noreturn]] void be_holder(const Descriptor& gate, const fs::path& writable, std::int64_t bytes) {
  std::string problem;
  try {
    make_namespaces(writable, bytes);
  } catch (const std::exception& error) {
    problem = error.what();
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (gate.write_all(problem + "\n")) pause();
  _exit(0);
}

std::string read_once(const Descriptor& from) {
  std::string text(1024, '\0');
  ssize_t count = 0;
  while ((count = read(from.get(), text.data(), text.size())) < 0 && errno == EINTR) continue;
  return text.substr(0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
}

/// By descriptors alone, since what still runs inside could swap a folder for a link. Very deep ones stay.
void empty_folder(int folder, int depth = 0) {
  constexpr int deepest = 64;
  std::error_code error;
  for (fs::directory_iterator entry(fmt::format("/proc/self/fd/{}/.", folder), error), end; entry != end;
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    const Descriptor inner(openat(folder, name.c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (inner && depth < deepest) empty_folder(inner.get(), depth + 1);
    unlinkat(folder, name.c_str(), inner ? AT_REMOVEDIR : 0);
  }
}

[[noreturn]] void end_as(int status) {
  if (WIFSIGNALED(status)) raise(WTERMSIG(status));
  _exit(WEXITSTATUS(status));
}

}  // namespace

void sandbox::require(long result, const std::string& action) {
  if (result < 0) throw_system_error(action);
}

void sandbox::enter_user_namespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  require(unshare(CLONE_NEWUSER | CLONE_NEWNS), "make a user namespace");
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  write_setting("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

Sandbox::Sandbox(SandboxView view, const SandboxLimits& limits) : view_(std::move(view)), limits_(limits) {
  fs::create_directories(view_.writable);
  view_.writable = fs::canonical(view_.writable);
  if (const auto problem = hold_namespaces()) {
    if (const auto obstacle = sandbox::find_obstacle_to_landlock())
      throw UsageError(fmt::format("{}, and {}", *problem, *obstacle));
    user_ = Descriptor();
    folder_ = Descriptor(open(view_.writable.c_str(), O_RDONLY | O_CLOEXEC));
    fs::create_directories(temporary_folder());
  }
  void* shared = mmap(nullptr, sizeof *breach_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared == MAP_FAILED ? -1 : 0, "share memory");
  breach_ = new (shared) std::atomic<Breach>(Breach::none);
}

std::optional<std::string> Sandbox::hold_namespaces() {
  auto [ours, theirs] = socket_pair();
  const pid_t holder = fork();
  if (holder == 0) be_holder(theirs, view_.writable, limits_.disk_bytes);
  require(holder, "start a process");
  theirs = Descriptor();
  std::string problem = read_once(ours);

  // A namespace lasts for as long as a descriptor refers to it.
  const std::string process = fmt::format("/proc/{}/", holder);
  const auto hold = [&](const std::string& name) {
    return Descriptor(open((process + name).c_str(), O_RDONLY | O_CLOEXEC));
  };
  user_ = hold("ns/user");
  mounts_ = hold("ns/mnt");
  folder_ = hold("root" + view_.writable.string());
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  if (problem.size() > 1) return problem.substr(0, problem.size() - 1);
  if (problem.empty() || !user_ || !mounts_ || !folder_) return "could not hold a user namespace";
  return std::nullopt;
}

Sandbox::~Sandbox() {
  munmap(breach_, sizeof *breach_);
}

Sandbox::Namespaces Sandbox::namespaces() const {
  return has_namespaces() ? Namespaces{user_.get(), mounts_.get()} : Namespaces{};
}

fs::path Sandbox::temporary_folder() const {
  return has_namespaces() ? "/tmp" : view_.writable.string() + ".tmp";
}

fs::path Sandbox::writable_from_outside() const {
  return fmt::format("/proc/self/fd/{}/.", folder_.get());
}

std::optional<std::string> Sandbox::take_breach(bool lacked_room) const {
  const bool is_full =
      lacked_room ||
      (has_namespaces() ? sandbox::are_full({writable_from_outside()}, limits_.disk_bytes)
                        : sandbox::hold_more_than({view_.writable, temporary_folder()}, limits_.disk_bytes));
  const Breach breach = breach_->exchange(Breach::none);
  if (is_full || breach == Breach::disk) {
    empty_folder(folder_.get());
    if (!has_namespaces())
      empty_folder(Descriptor(open(temporary_folder().c_str(), O_DIRECTORY | O_CLOEXEC)).get());
    return fmt::format("It filled its {} of disk. If it needs more, raise --max-disk",
                       format_bytes(static_cast<double>(limits_.disk_bytes)));
  }
  if (breach == Breach::memory) {
    return fmt::format("It used more than {} of memory. If it needs that, raise --max-memory",
                       format_bytes(static_cast<double>(limits_.memory_bytes)));
  }
  if (breach == Breach::none) return std::nullopt;
  return fmt::format("It had more than {} processes and threads. If it needs them, raise --max-processes",
                     limits_.processes);
}

void Sandbox::confine() const {
  // With namespaces it is their first process: nothing inside can signal it, and all end with it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();
  write_setting("/proc/self/oom_score_adj", "1000");
  if (has_namespaces()) sandbox::build_root(view_, limits_.disk_bytes);
  sandbox::drop_rights(limits_, has_namespaces());
  if (has_namespaces()) {
    sandbox::restrict_writes(view_);
  } else {
    sandbox::restrict_files(view_, temporary_folder());
  }
}

void Sandbox::watch(pid_t program) const {
  constexpr int looks_between_walks = 40;
  pollfd ended{.fd = static_cast<int>(syscall(SYS_pidfd_open, program, 0)), .events = POLLIN};
  require(ended.fd, "watch a process");
  for (int looks = 1;; ++looks) {
    poll(&ended, 1, watch_milliseconds);
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == program) end_as(status);
    }
    // With namespaces, this process shares the new root, whose /proc shows the sandbox alone.
    Breach breach =
        sandbox::find_breach(has_namespaces() ? all_processes() : descendants_of(getpid()), limits_);
    const bool is_full =
        has_namespaces()
            ? sandbox::are_full(
                  {view_.writable, sandbox::temporary_folders[0], sandbox::temporary_folders[1]},
                  limits_.disk_bytes)
            : looks % looks_between_walks == 0 &&
                  sandbox::hold_more_than({view_.writable, temporary_folder()}, limits_.disk_bytes);
    if (breach == Breach::none && is_full) breach = Breach::disk;
    if (breach == Breach::none) continue;
    breach_->store(breach);
    kill(program, SIGKILL);
    waitpid(program, &status, 0);
    end_as(status);
  }
}

void Sandbox::enter(const Namespaces& namespaces) const {
  try {
    for (const int descriptor : namespaces) {
      require(setns(descriptor, 0), "join a namespace");
      close(descriptor);
    }
    if (has_namespaces()) {
      require(unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS),
              "make namespaces");
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    auto [outside, inside] = socket_pair();
    const pid_t child = fork();
    require(child, "start a process");
    if (child == 0) return confine();
    inside = Descriptor();
    read_once(outside);  // Ends once it is confined.
    require(syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0), "close descriptors");
    watch(child);
  } catch (const std::exception& error) {
    std::ignore = Descriptor(STDERR_FILENO).write_all(fmt::format("{}\n", error.what()));
    _exit(status_if_not_confined);
  }
}

}  // namespace kernel_gate
