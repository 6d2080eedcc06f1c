#include "gate/system/keeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <optional>

#include "gate/system/process_tree.hpp"
#include "gate/system/sandbox/sandbox.hpp"
#include "gate/system/write_guard.hpp"

namespace kernel_gate {
namespace {

void close_from(int first) {
  std::vector<int> open_descriptors;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    open_descriptors.push_back(std::stoi(entry.path().filename()));
  }
  for (const int descriptor : open_descriptors) {
    if (descriptor >= first) close(descriptor);
  }
}

[[noreturn]] void become_program(const KeeperOrders& orders) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (orders.fixed_addresses) personality(static_cast<unsigned>(personality(0xFFFFFFFF)) | ADDR_NO_RANDOMIZE);
  const rlimit no_core_dump{};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  if (orders.sandbox != nullptr) {
    const auto lifeline = static_cast<int>(orders.descriptors.size());
    Sandbox::Namespaces namespaces = orders.sandbox->namespaces();
    std::iota(namespaces.begin(), namespaces.end(), lifeline + 1);
    orders.sandbox->enter(namespaces);
  }
  try {
    if (orders.write_guard != nullptr) orders.write_guard->enter();
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "%s\n", error.what());
    _exit(126);
  }
  if (orders.directory == nullptr || chdir(orders.directory) == 0) {
    execve(orders.program, orders.arguments.data(), orders.environment.data());
  }
  std::perror(orders.program);
  _exit(127);
}

/// Empty if the gate hung up first.
std::optional<int> wait_for_program(pid_t program, int lifeline, int child_signals) {
  while (true) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program) return status;
    }
    std::array<pollfd, 2> events{
        {{.fd = lifeline, .events = POLLIN}, {.fd = child_signals, .events = POLLIN}}};
    poll(events.data(), events.size(), -1);
    if (events[0].revents != 0) return std::nullopt;
    signalfd_siginfo consumed{};
    if (events[1].revents != 0 && read(child_signals, &consumed, sizeof consumed) < 0) return std::nullopt;
  }
}

void give_grace(pid_t program, int seconds) {
  constexpr int looks_a_second = 100;
  for (int looks = 0; looks < seconds * looks_a_second && waitpid(program, nullptr, WNOHANG) == 0; ++looks)
    usleep(1'000'000 / looks_a_second);
}

void end_all_children() {
  // A process stuck in a driver cannot be killed, and must not hold the gate up for ever.
  constexpr int most_waits = 10'000;
  for (int waits = 0; waits < most_waits; ++waits) {
    pid_t ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
    if (ended < 0) return;
    kill_descendants(getpid());
    usleep(1000);
  }
}

}  // namespace

void detach(const char* name, std::vector<int> descriptors) {
  setsid();
  prctl(PR_SET_NAME, name);
  const auto count = static_cast<int>(descriptors.size());
  for (int& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD, count);
  for (int target = 0; target < count; ++target) dup2(descriptors[static_cast<std::size_t>(target)], target);
  close_from(count);
}

void keep(const KeeperOrders& orders) {
  const auto lifeline = static_cast<int>(orders.descriptors.size());
  std::vector<int> descriptors = orders.descriptors;
  descriptors.push_back(orders.lifeline);
  if (orders.sandbox != nullptr)
    std::ranges::copy(orders.sandbox->namespaces(), std::back_inserter(descriptors));
  detach("kg-keeper", std::move(descriptors));
  fcntl(lifeline, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &child_ended, nullptr);
  const int child_signals = signalfd(-1, &child_ended, SFD_CLOEXEC);

  const pid_t program = fork();
  if (program == 0) become_program(orders);
  if (program < 0) _exit(1);
  for (int descriptor = 0; descriptor < lifeline; ++descriptor) close(descriptor);
  send(lifeline, &program, sizeof program, MSG_NOSIGNAL);

  const auto status = wait_for_program(program, lifeline, child_signals);
  if (!status) give_grace(program, orders.grace_seconds);
  end_all_children();
  if (status) send(lifeline, &*status, sizeof *status, MSG_NOSIGNAL);
  _exit(0);
}

}  // namespace kernel_gate
