#include "runtime/timer/cpu_block.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <map>
#include <tuple>

#include "gate/system/descriptor.hpp"
#include "gate/system/process_tree.hpp"

namespace kernel_gate::timer {
namespace {

std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t read_run_queue_wait(int schedstat) {
  std::array<char, 96> text{};
  if (pread(schedstat, text.data(), text.size() - 1, 0) <= 0) return 0;
  char* after_run_time = nullptr;
  std::ignore = std::strtoll(text.data(), &after_run_time, 10);
  return std::strtoll(after_run_time, nullptr, 10);
}

std::int64_t run_queue_wait() {
  static const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  return read_run_queue_wait(file);
}

struct ThreadTimes {
  std::int64_t ran = 0;
  std::int64_t waited = 0;  ///< For a core.
};

std::map<pid_t, ThreadTimes> read_thread_times() {
  constexpr unsigned thread_clock_kind = 6;  // As pthread_getcpuclockid makes it, from a thread's id.
  std::map<pid_t, ThreadTimes> times;
  for (const pid_t thread : threads_of(getpid())) {
    const std::string path = "/proc/self/task/" + std::to_string(thread) + "/schedstat";
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    times[thread] = {
        read_clock(static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3U | thread_clock_kind)),
        read_run_queue_wait(file.get())};
  }
  return times;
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

struct Span {
  std::int64_t wall = 0;
  std::int64_t longest_call = 0;
  std::int64_t between_calls = 0;  ///< The part of `wall` that went to brief steps.
  std::int64_t longest_step = 0;

  /// Time lost to other processes most likely fell in the longest call or step.
  [[nodiscard]] KgBlock charged(std::int64_t own) const {
    const std::int64_t lost = std::max<std::int64_t>(0, wall - own);
    const std::int64_t lost_in_steps = longest_step > longest_call ? std::min(lost, longest_step) : 0;
    const std::int64_t in_calls = own - between_calls + lost_in_steps;
    return {.seconds = to_seconds(in_calls > 0 ? in_calls : wall - between_calls),
            .longest_call = to_seconds(std::max<std::int64_t>(0, longest_call - lost + lost_in_steps)),
            .wall_seconds = to_seconds(wall - between_calls)};
  }
};

/// With nothing between them but clock readings and a brief step.
Span make_calls(const BlockRequest& request, std::int64_t calls) {
  const std::int64_t start = wall_nanoseconds();
  std::int64_t now = start;
  Span span;
  for (; calls > 0; --calls) {
    const std::int64_t previous = now;
    call(request.run);
    if (request.extra != nullptr) request.extra->add_to_call(compute_for);
    now = wall_nanoseconds();
    span.longest_call = std::max(span.longest_call, now - previous);
    if (request.prepare == nullptr || calls == 1) continue;
    call(request.prepare);
    const std::int64_t step = wall_nanoseconds() - now;
    span.between_calls += step;
    span.longest_step = std::max(span.longest_step, step);
    now += step;
  }
  span.wall = now - start;
  return span;
}

KgBlock time_by_wall(const BlockRequest& request, std::int64_t calls) {
  const Span span = make_calls(request, calls);
  return span.charged(span.wall);
}

/// The dearer counters are read outside the cheaper.
KgBlock time_on_one_core(const BlockRequest& request, std::int64_t calls) {
  const std::int64_t descendants_before = descendants_cpu_time();
  const long yields_before = voluntary_yields();
  const std::int64_t wait_before = run_queue_wait();
  const std::int64_t cpu_before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  const Span span = make_calls(request, calls);
  std::int64_t own = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
  const std::int64_t waited = run_queue_wait() - wait_before;
  const bool yielded = voluntary_yields() != yields_before;
  own += std::max<std::int64_t>(0, descendants_cpu_time() - descendants_before);
  return span.charged(yielded ? std::max(own, span.wall - waited) : own);
}

/// A thread that waits for its core holds the others up, so the longest wait is left out. Not so if the
/// workload has more threads or processes at work than cores, for then it waits for itself.
KgBlock time_on_several_cores(const BlockRequest& request, std::int64_t calls) {
  const std::int64_t descendants_before = descendants_cpu_time();
  std::map<pid_t, ThreadTimes> before = read_thread_times();
  const std::int64_t cpu_before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  const Span span = make_calls(request, calls);
  std::int64_t ran_elsewhere = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
  const std::int64_t a_moment = span.wall / 50;  // Resuming wakes even idle threads.
  ThreadTimes most_delayed;
  int at_work = 0;
  for (const auto& [thread, now] : read_thread_times()) {
    const ThreadTimes spent{now.ran - before[thread].ran, now.waited - before[thread].waited};
    if (spent.ran <= a_moment) continue;
    ++at_work;
    ran_elsewhere -= spent.ran;
    if (spent.waited > most_delayed.waited) most_delayed = spent;
  }
  ran_elsewhere +=
      descendants_cpu_time() - descendants_before;  // And threads that have ended are in it already.
  KgBlock block =
      span.charged(std::min(span.wall, std::max(span.wall - most_delayed.waited, most_delayed.ran)));
  block.waits_for_itself = static_cast<int>(at_work > request.cores || ran_elsewhere > a_moment);
  return block;
}

}  // namespace

double compute_for(double seconds) {
  constexpr double shortest_seconds = 20e-6;  // Far more than reading the clock takes.
  const std::int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
  volatile double value = 0;
  for (;;) {
    for (int step = 0; step < 200; ++step) value = value / 2 + 1;
    const double spent = to_seconds(read_clock(CLOCK_THREAD_CPUTIME_ID) - start);
    if (spent >= std::max(seconds, shortest_seconds)) return spent;
  }
}

KgBlock time_cpu_block(const BlockRequest& request) {
  auto* time_span = request.cores == 1 ? time_on_one_core : time_on_several_cores;
  if (request.clock == kg_wall_time) time_span = time_by_wall;
  if (request.prepare == nullptr || request.prepare->is_brief != 0) {
    call(request.prepare);
    return time_span(request, request.calls);
  }
  KgBlock block{};
  for (std::int64_t index = 0; index < request.calls; ++index) {
    call(request.prepare);
    const KgBlock span = time_span(request, 1);
    block.seconds += span.seconds;
    block.wall_seconds += span.wall_seconds;
    block.waits_for_itself |= span.waits_for_itself;
    block.longest_call = std::max(block.longest_call, span.seconds);
  }
  return block;
}

}  // namespace kernel_gate::timer
