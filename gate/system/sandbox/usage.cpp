// A sandbox's use is watched, since root ignores RLIMIT_NPROC, RLIMIT_AS breaks CUDA, and few users may make
// a control group.
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdlib>

#include "gate/system/sandbox/steps.hpp"

namespace kernel_gate::sandbox {
namespace {

std::int64_t field_of(const std::string& status, std::string_view label) {
  const auto start = status.find(label);
  return start == std::string::npos ? 0 : std::strtoll(&status[start + label.size()], nullptr, 10);
}

}  // namespace

bool are_full(const std::vector<fs::path>& folders, std::int64_t bytes) {
  for (const fs::path& folder : folders) {
    struct statvfs usage {};
    if (statvfs(folder.c_str(), &usage) != 0) continue;
    if (usage.f_files > 0 && usage.f_ffree == 0) return true;
    bytes -= static_cast<std::int64_t>((usage.f_blocks - usage.f_bfree) * usage.f_frsize);
  }
  return bytes <= 0;
}

bool hold_more_than(const std::vector<fs::path>& folders, std::int64_t bytes) {
  constexpr std::int64_t least_bytes_an_entry = 4096;
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         entry != end && bytes > 0; entry.increment(error)) {
      struct stat status {};
      lstat(entry->path().c_str(), &status);
      bytes -= std::max(least_bytes_an_entry, 512 * status.st_blocks);
    }
  }
  return bytes <= 0;
}

Breach find_breach(const std::vector<pid_t>& processes, const SandboxLimits& limits) {
  std::int64_t threads = 0;
  std::int64_t bytes = 0;
  for (const pid_t process : processes) {
    // A process whose first thread has ended shows its memory only under the others.
    std::int64_t kibibytes = 0;
    std::error_code gone;
    for (fs::directory_iterator thread("/proc/" + std::to_string(process) + "/task", gone), end;
         thread != end; thread.increment(gone)) {
      if (++threads > limits.processes) return Breach::processes;
      if (kibibytes > 0) continue;
      const std::string status = read_start(thread->path() / "status", 8192).value_or("");
      for (const char* label : {"\nRssAnon:", "\nRssShmem:", "\nVmSwap:"})
        kibibytes += field_of(status, label);
    }
    bytes += 1024 * kibibytes;
  }
  return bytes > limits.memory_bytes ? Breach::memory : Breach::none;
}

}  // namespace kernel_gate::sandbox
