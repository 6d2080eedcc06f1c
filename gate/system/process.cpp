#include "gate/system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "gate/result/usage_error.hpp"
#include "gate/system/captured_log.hpp"
#include "gate/system/keeper.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<int> receive_number(const Descriptor& socket) {
  int number = 0;
  if (recv(socket.get(), &number, sizeof number, MSG_WAITALL) != sizeof number) return std::nullopt;
  return number;
}

}  // namespace

std::optional<int> ExitStatus::signal() const {
  return WIFSIGNALED(wait_status) ? std::optional(WTERMSIG(wait_status)) : std::nullopt;
}

std::string ExitStatus::describe() const {
  const auto number = signal();
  if (!number) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(*number);
  if (name == nullptr) return fmt::format("was killed by signal {}", *number);
  return fmt::format("was killed by SIG{} ({})", name,
                     *number == SIGKILL ? "most often: out of memory" : sigdescr_np(*number));
}

Process::Process(const Command& command, const std::vector<int>& outputs, std::optional<int> input) {
  const auto program = find_program(command.arguments.at(0), command.environment);
  if (!program) {
    throw UsageError(fmt::format("{} was not found. Install it, or put it on PATH.", command.arguments[0]));
  }
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment)
    variables.push_back(fmt::format("{}={}", name, value));

  const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  auto [ours, theirs] = socket_pair();
  KeeperOrders orders{.program = program->c_str(),
                      .arguments = null_terminated(arguments),
                      .environment = null_terminated(variables),
                      .directory = command.directory.empty() ? nullptr : command.directory.c_str(),
                      .fixed_addresses = command.fixed_addresses,
                      .sandbox = command.sandbox.get(),
                      .write_guard = command.write_guard.get(),
                      .descriptors = outputs,
                      .lifeline = theirs.get(),
                      .grace_seconds = command.grace_seconds};
  orders.descriptors.insert(orders.descriptors.begin(), input.value_or(no_input.get()));

  keeper_ = fork();
  if (keeper_ == 0) keep(orders);
  if (keeper_ < 0) throw_system_error("start " + arguments[0]);
  theirs = Descriptor();
  lifeline_ = std::move(ours);
  const auto id = receive_number(lifeline_);
  if (!id) {
    waitpid(keeper_, nullptr, 0);
    throw std::runtime_error("could not start " + arguments[0] + ": no more processes can be made");
  }
  id_ = *id;
}

Process::~Process() {
  shutdown(lifeline_.get(), SHUT_RDWR);
  waitpid(keeper_, nullptr, 0);
}

std::optional<ExitStatus> Process::wait_briefly() {
  // A keeper that says nothing was killed, and took the program with it.
  if (!status_ && lifeline_.becomes_readable()) status_ = {receive_number(lifeline_).value_or(SIGKILL)};
  return status_;
}

Completed run_to_end(const Command& command, double limit_seconds, Capture capture, std::size_t most_bytes) {
  const Descriptor output = memory_file();
  const CapturedLog log;
  Process process(command, {capture == Capture::output ? output.get() : log.descriptor(), log.descriptor()});
  std::optional<ExitStatus> status;
  for (const Stopwatch running;
       !status && running.seconds() < limit_seconds && output.file_size() <= most_bytes;) {
    status = process.wait_briefly();
    log.drop_old_output();
  }
  return {.status = status, .output = output.read_at(0, output.file_size()), .log = log.tail()};
}

}  // namespace kernel_gate
