#include "gate/worker/timer/cpu_block.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <tuple>

#include "gate/system/process_tree.hpp"

namespace kernel_gate::timer {
namespace {

std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t run_queue_wait() {
  static const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  std::array<char, 96> text{};
  if (pread(file, text.data(), text.size() - 1, 0) <= 0) return 0;
  char* after_run_time = nullptr;
  std::ignore = std::strtoll(text.data(), &after_run_time, 10);
  return std::strtoll(after_run_time, nullptr, 10);
}

long voluntary_yields() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

/// Living ones count too: a helper process can preempt the caller, which then never has to wait for it.
std::int64_t descendants_cpu_time() {
  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  std::int64_t total = 0;
  for (const timeval& time : {reaped.ru_utime, reaped.ru_stime})
    total += time.tv_sec * 1'000'000'000 + time.tv_usec * 1000;
  siginfo_t unused{};
  if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) != 0) return total;  // No children.
  for (const pid_t descendant : descendants_of(getpid())) {
    clockid_t clock{};
    if (clock_getcpuclockid(descendant, &clock) == 0) total += read_clock(clock);
  }
  return total;
}

/// Calls with nothing between them but a clock reading. The dearer counters are read outside the cheaper.
KgBlock time_span(const BlockRequest& request, std::int64_t calls) {
  const std::int64_t descendants_before = descendants_cpu_time();
  const long yields_before = voluntary_yields();
  const std::int64_t wait_before = run_queue_wait();
  const std::int64_t cpu_before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  const std::int64_t start = wall_nanoseconds();

  std::int64_t now = start;
  std::int64_t longest = 0;
  for (; calls > 0; --calls) {
    const std::int64_t previous = now;
    call(request.run);
    now = wall_nanoseconds();
    longest = std::max(longest, now - previous);
  }

  const std::int64_t wall = now - start;
  if (request.clock == kg_wall_time) return {to_seconds(wall), to_seconds(longest)};
  std::int64_t own = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
  const std::int64_t waited = run_queue_wait() - wait_before;
  const bool yielded = voluntary_yields() != yields_before;
  own += std::max<std::int64_t>(0, descendants_cpu_time() - descendants_before);
  if (yielded) own = std::max(own, wall - waited);
  // Time lost to other processes most likely fell in the longest call.
  return {to_seconds(own),
          to_seconds(std::max<std::int64_t>(0, longest - std::max<std::int64_t>(0, wall - own)))};
}

}  // namespace

KgBlock time_cpu_block(const BlockRequest& request) {
  if (request.prepare == nullptr) return time_span(request, request.calls);
  KgBlock block{};
  for (std::int64_t index = 0; index < request.calls; ++index) {
    call(request.prepare);
    const KgBlock span = time_span(request, 1);
    block.seconds += span.seconds;
    block.longest_call = std::max(block.longest_call, span.seconds);
  }
  return block;
}

}  // namespace kernel_gate::timer
