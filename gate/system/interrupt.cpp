#include "gate/system/interrupt.hpp"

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

void forget_interrupt() {
  received_signal = 0;
}

}  // namespace kernel_gate
