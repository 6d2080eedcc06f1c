#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gate/system/captured_log.hpp"
#include "gate/system/process.hpp"
#include "gate/worker/channel.hpp"
#include "gate/worker/launcher.hpp"

namespace kernel_gate {

/// A process that has imported a runtime and nothing of the user's, and forks one worker at a time.
class ForkServer {
 public:
  /// Waits until it is ready. Throws UsageError if the interpreter cannot import the runtime.
  ForkServer(Launcher launcher, const std::string& runtime);

  [[nodiscard]] const Launcher& launcher() const { return launcher_; }
  [[nodiscard]] const std::string& torch_version() const { return torch_version_; }
  [[nodiscard]] bool is_alive() const { return !channel_.closed(); }

  /// `socket` and `log` become the worker's.
  pid_t fork_worker(int socket, int log, std::uint32_t layout_seed);

  /// Kills the worker, if it still runs, and all that it started. Empty if the server has died too.
  std::optional<ExitStatus> end_worker(pid_t worker);

 private:
  std::optional<std::string> receive(double limit_seconds);

  Launcher launcher_;
  CapturedLog log_;
  Channel channel_;
  std::unique_ptr<Process> process_;
  std::string torch_version_;
};

}  // namespace kernel_gate
