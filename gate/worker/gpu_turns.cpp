#include "gate/worker/gpu_turns.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <mutex>

#include "gate/system/hash.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

/// Bytes of the file. Whoever wants a turn takes the first, which keeps new shares of the second out.
enum class GpuLock { wish, use };

std::atomic<int> own_turns = 0;

std::mutex mutex_of_gpu_name;
std::string gpu_name;

Descriptor open_gpu_locks() {
  const std::scoped_lock lock(mutex_of_gpu_name);
  if (gpu_name.empty()) return {};
  // Not in the cache, which machines can share and jobs can lack.
  const std::string path = fmt::format("/dev/shm/kernel-gate-{}-gpu-{}", geteuid(), gpu_name);
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  struct stat status {};
  return fstat(file.get(), &status) == 0 && status.st_uid == geteuid() ? std::move(file) : Descriptor();
}

struct flock range_of(GpuLock lock, short kind) {
  return {.l_type = kind, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(lock), .l_len = 1};
}

bool is_held_against(const Descriptor& file, GpuLock lock, short kind) {
  struct flock range = range_of(lock, kind);
  return file && fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/// False if it gave up, or the file system has no such locks.
bool await_gpu_lock(const Descriptor& file, GpuLock lock, short kind) {
  constexpr double longest_wait_seconds = 300;
  const struct flock range = range_of(lock, kind);
  for (const Stopwatch waiting; fcntl(file.get(), F_OFD_SETLK, &range) != 0; usleep(2000)) {
    if (errno != EAGAIN || waiting.seconds() > longest_wait_seconds) return false;
    throw_if_interrupted();
  }
  return true;
}

}  // namespace

void name_gpu_for_turns(const std::string& identity) {
  const std::scoped_lock lock(mutex_of_gpu_name);
  if (gpu_name.empty()) gpu_name = hash_text(identity);
}

GpuTurn::GpuTurn()
    : file_(open_gpu_locks()),
      had_to_wait_(is_held_against(file_, GpuLock::wish, F_WRLCK) ||
                   is_held_against(file_, GpuLock::use, F_WRLCK)) {
  if (await_gpu_lock(file_, GpuLock::wish, F_WRLCK)) await_gpu_lock(file_, GpuLock::use, F_WRLCK);
  ++own_turns;
}

GpuTurn::~GpuTurn() {
  --own_turns;
}

GpuShare::GpuShare() {
  if (own_turns > 0) return;
  Descriptor file = open_gpu_locks();
  if (await_gpu_lock(file, GpuLock::wish, F_RDLCK) && await_gpu_lock(file, GpuLock::use, F_RDLCK) &&
      await_gpu_lock(file, GpuLock::wish, F_UNLCK))
    file_ = std::move(file);
}

bool GpuShare::is_asked_for() const {
  return is_held_against(file_, GpuLock::wish, F_RDLCK);
}

}  // namespace kernel_gate
