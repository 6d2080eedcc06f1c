#include "gate/system/scratch.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "gate/result/usage_error.hpp"
#include "gate/system/clean_up.hpp"
#include "gate/system/environment.hpp"
#include "gate/system/files.hpp"
#include "gate/system/keeper.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view name_prefix = "kernel-gate-";
constexpr const char* lock_name = "scratch.lock";

void remove_abandoned(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(name_prefix)) continue;
    const fs::path lock = entry->path() / lock_name;
    struct stat status {};
    const bool ours = lstat(lock.c_str(), &status) == 0 && status.st_uid == getuid();
    try {
      if (ours && try_lock(lock, LockKind::exclusive)) remove_tree(entry->path());
    } catch (const std::system_error&) {
      continue;  // Another run removed it first.
    }
  }
}

[[noreturn]] void clean_up_after_gate(const fs::path& folder, int lifeline) {
  detach("kg-janitor", {lifeline});
  char unused = 0;
  while (read(0, &unused, 1) < 0 && errno == EINTR) continue;
  // The keepers are killing the workers at this moment, and those may still write.
  for (int attempt = 0; attempt < 50 && entry_exists(folder); ++attempt) {
    usleep(100'000);
    remove_tree(folder);
  }
  _exit(0);
}

void salvage_and_remove(const fs::path& folder, const std::function<void()>& salvage) noexcept {
  try {
    salvage();
  } catch (...) {  // NOLINT(bugprone-empty-catch): what is not saved is made again
  }
  remove_tree(folder);
}

}  // namespace

Scratch::Scratch() {
  const fs::path parent = environment_variable("TMPDIR").value_or("/tmp");
  remove_abandoned(parent);
  std::string pattern = parent / fmt::format("{}XXXXXX", name_prefix);
  if (mkdtemp(pattern.data()) == nullptr) {
    throw UsageError(fmt::format("Cannot make a folder in {}: {}. Set TMPDIR to a writable folder.",
                                 parent.string(), std::strerror(errno)));
  }
  path_ = fs::canonical(pattern);
  // Locked before it gets its name, so that no other run sees it unlocked.
  lock_ = wait_for_lock(path_ / "starting", LockKind::exclusive);
  fs::rename(path_ / "starting", path_ / lock_name);

  auto [ours, theirs] = socket_pair();
  janitor_ = fork();
  if (janitor_ == 0) clean_up_after_gate(path_, theirs.get());
  lifeline_ = std::move(ours);
}

Scratch::~Scratch() {
  if (salvage_) {
    start_clean_up([this] { salvage_and_remove(path_, salvage_); }, lock_);
  } else {
    remove_tree(path_);
  }
  if (janitor_ < 0) return;
  kill(janitor_, SIGKILL);
  waitpid(janitor_, nullptr, 0);
}

}  // namespace kernel_gate
