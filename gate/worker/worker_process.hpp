#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>

#include "gate/config/settings.hpp"
#include "gate/system/affinity.hpp"
#include "gate/worker/failure.hpp"
#include "gate/worker/fork_server.hpp"
#include "gate/worker/gpu_turns.hpp"

namespace kernel_gate {

using CpuSeconds = std::map<pid_t, double>;

/// A fresh process that answers requests. It is suspended in between, or its idle threads would spin while
/// the other side is timed.
class WorkerProcess {
 public:
  /// `compile_limit_seconds` replaces a step's timeout for as long as it has a compiler running.
  WorkerProcess(std::shared_ptr<ForkServer> server, const Launcher& launcher, std::uint32_t layout_seed,
                double compile_limit_seconds);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  virtual ~WorkerProcess();

  /// `step` names the request in a failure: "importing it", "a call". Throws WorkerFailed if the workload
  /// raises, dies or overruns its timeout.
  nlohmann::json request(std::string_view step, const nlohmann::json& message,
                         const std::vector<int>& descriptors = {});
  /// For requests that may fail: false if one does. WorkerFailed passes through only if the worker has ended.
  bool attempt(const std::function<void()>& requests) const;
  [[noreturn]] void fail(Failure failure) const;
  /// Paths become the user's own, and the shim's frames and the list of extension modules go.
  [[nodiscard]] Failure as_users_see_it(Failure failure) const;

  /// Lets it run on, as a server, and gives up its channel.
  Channel hand_over();

  [[nodiscard]] bool is_from_primed_server() const { return server_->is_primed(); }
  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] bool is_alive() const { return !ended_; }
  [[nodiscard]] const Launcher& launcher() const { return launcher_; }
  [[nodiscard]] const RowSettings& settings() const { return settings_; }
  /// In bytes, since the fork.
  [[nodiscard]] std::int64_t peak_memory_growth() const;
  /// In bytes, without what it shares with its server.
  [[nodiscard]] std::int64_t own_memory() const;
  /// Of it and all that it started; known only in an audit.
  [[nodiscard]] CpuSeconds cpu_seconds() const;

  /// Hears, now and then, for how many seconds a request that has run a compiler has been going on.
  std::function<void(double)> on_compiling;
  /// For a caller that watches what it does while suspended. Every request clears it.
  CpuSeconds cpu_seconds_when_suspended;

  /// Whether it makes way for another process's GpuTurn.
  [[nodiscard]] bool shares_gpu() const { return shares_gpu_; }

 protected:
  void share_gpu() { shares_gpu_ = launcher_.takes_gpu_turns; }

  RowSettings settings_;
  bool is_compiling_ = false;  ///< In its own process, where that cannot be seen.

 private:
  /// With a `share`, it can be suspended meanwhile.
  std::string await_reply(std::string_view step, std::optional<GpuShare>& share);
  /// Gives the seconds for which it was suspended.
  double make_way(std::optional<GpuShare>& share);
  /// In an audit, a process cannot go on by leaving the worker's group.
  void resume();
  void suspend();
  std::optional<ExitStatus> end();
  [[noreturn]] void fail_by_timeout(std::string_view step, std::string_view setting, double limit_seconds);

  std::shared_ptr<ForkServer> server_;
  const Launcher& launcher_;
  CapturedLog log_;
  Channel channel_;
  pid_t id_ = -1;
  bool ended_ = false;
  bool shares_gpu_ = false;
  double compile_limit_seconds_;
  std::int64_t memory_at_start_ = 0;
  std::vector<pid_t> suspended_;
  std::vector<pid_t> neighbours_;  ///< What it saw when `suspended_` was listed.
};

}  // namespace kernel_gate
