#include "gate/system/interrupt.hpp"

#include <sys/time.h>

#include <algorithm>
#include <atomic>
#include <csignal>

namespace kernel_gate {
namespace {

std::atomic<int> received_signal{0};

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { received_signal = signal; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, a hang-up stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

void throw_if_interrupted() {
  if (const int signal = received_signal) throw Interrupted{signal};
}

Deadline::Deadline(double seconds) {
  struct sigaction action {};
  action.sa_handler = [](int signal) {
    int none = 0;
    received_signal.compare_exchange_strong(none, signal);
  };
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  const auto microseconds = static_cast<long>(1e6 * std::clamp(seconds, 1e-3, 1e9));
  const itimerval once{.it_value = {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &once, nullptr);
}

Deadline::~Deadline() {
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
  int own = SIGALRM;
  received_signal.compare_exchange_strong(own, 0);
}

bool Deadline::is_cause_of(const Interrupted& interrupted) {
  return interrupted.signal == SIGALRM;
}

void forget_interrupt() {
  received_signal = 0;
}

}  // namespace kernel_gate
