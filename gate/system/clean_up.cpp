#include "gate/system/clean_up.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <optional>
#include <vector>

#include "gate/system/interrupt.hpp"
#include "gate/system/keeper.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

std::mutex cleaners_mutex;
std::vector<pid_t> cleaners;

bool is_clean_up_running() {
  const std::scoped_lock lock(cleaners_mutex);
  std::erase_if(cleaners, [](pid_t cleaner) { return waitpid(cleaner, nullptr, WNOHANG) != 0; });
  return !cleaners.empty();
}

}  // namespace

void start_clean_up(const std::function<void()>& work, const Descriptor& lock) {
  const pid_t cleaner = fork();
  if (cleaner == 0) {
    detach("kg-cleaner", {lock.get()});
    forget_interrupt();
    work();
    _exit(0);
  }
  if (cleaner < 0) {
    work();
    return;
  }
  const std::scoped_lock listing(cleaners_mutex);
  cleaners.push_back(cleaner);
}

void wait_for_clean_up() {
  constexpr double grace_seconds = 1;
  std::optional<Stopwatch> interrupted;
  while (is_clean_up_running()) {
    try {
      throw_if_interrupted();
    } catch (const Interrupted&) {
      if (!interrupted) interrupted = Stopwatch();
      if (interrupted->seconds() >= grace_seconds) throw;
    }
    usleep(2000);
  }
}

}  // namespace kernel_gate
