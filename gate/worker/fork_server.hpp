#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "gate/result/vocabulary.hpp"
#include "gate/system/captured_log.hpp"
#include "gate/system/process.hpp"
#include "gate/worker/channel.hpp"
#include "gate/worker/launcher.hpp"

namespace kernel_gate {

struct ServerLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class WorkerProcess;

/// A process that forks workers. Any thread may use it.
class ForkServer {
 public:
  /// One that has imported a runtime, and nothing of the user's. Throws UsageError if it cannot.
  ForkServer(Command command, const std::string& runtime);
  /// A primed one, from a worker that has paused.
  explicit ForkServer(std::unique_ptr<WorkerProcess> paused);
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;
  ~ForkServer();

  [[nodiscard]] const std::string& torch_version() const { return torch_version_; }
  [[nodiscard]] bool is_alive() const;
  [[nodiscard]] bool is_primed() const { return paused_ != nullptr; }

  /// Not for a primed one. It does once what each worker for that device would otherwise do.
  void warm_up(Device device, const std::optional<AuditRole>& role);

  /// `socket` and `log` become the worker's.
  pid_t fork_worker(const Launcher& launcher, int socket, int log, std::uint32_t layout_seed);

  /// The worker, and all else that the server has below it, but for other workers and theirs.
  [[nodiscard]] std::vector<pid_t> processes_of(pid_t worker) const;

  /// Kills the worker, if it still runs, and all that it started. Empty if the server has died too.
  std::optional<ExitStatus> end_worker(pid_t worker);

 private:
  std::optional<std::string> receive(double limit_seconds);

  mutable std::mutex mutex_;
  CapturedLog log_;
  Channel channel_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<WorkerProcess> paused_;
  bool is_confined_;  ///< It then knows its workers by other ids.
  pid_t id_ = -1;     ///< In a sandbox, that of the process's child.
  std::set<Device> warm_devices_;
  std::set<pid_t> workers_;
  std::string torch_version_;
};

}  // namespace kernel_gate
