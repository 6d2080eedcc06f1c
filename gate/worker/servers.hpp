#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "gate/system/random.hpp"
#include "gate/worker/primed_servers.hpp"

namespace kernel_gate {

struct GpuProbe {
  std::optional<std::string> name;
  std::string problem;  ///< Why there is none.
  Labels labels;
};

/// The fork servers, started when first needed. Any thread may use them.
///
/// Where the launchers allow it, one server forks both sides. Two would each have an address layout of their
/// own, which makes all of one side's workers a percent or two slower, however many pairs are measured.
class Servers {
 public:
  Servers(Sides<Launcher> launchers, double compile_limit_seconds, std::uint32_t seed);

  [[nodiscard]] const Launcher& launcher(Side side) const { return launchers_[side]; }
  std::shared_ptr<ForkServer> server(Side side, const std::string& runtime);

  /// Servers will warm up for this. No other thread may be using them.
  void expect(const std::string& runtime, Device device) { uses_.emplace(runtime, device); }
  /// Starts the server, if need be, and warms it up. Gives its version of PyTorch, or nothing.
  std::string prepare(Side side, const std::string& runtime);

  /// `layout_seed` shifts the worker's memory. Both workers of a pair get the same.
  std::unique_ptr<ForkedWorker> fork_worker(Side side, const std::string& runtime,
                                            std::uint32_t layout_seed = 0);

  /// From the run's primed server, where it can have one. Its `load` must be for that run.
  std::unique_ptr<ForkedWorker> fork_worker(Side side, const FileRun& run, std::uint32_t layout_seed = 0);

  /// Ahead of their first use, as many at once as there are cores for.
  void prime(const std::vector<Sides<FileRun>>& pairs);

  /// Never one worker from before a restart and one from after it, nor only one from a primed server.
  Workers fork_pair(const Sides<FileRun>& runs, std::uint32_t layout_seed);

  /// Replaces the running servers, whose workers all inherit their address layout and hash seed.
  /// The old ones serve until the new ones are ready, and last as long as their workers.
  void restart();

  /// Asks both sides at once, under this runtime, as they will have to share the GPU. No worker may be alive.
  GpuProbe probe_gpu(const std::string& runtime);

 private:
  using ByRuntime = std::map<std::string, std::shared_ptr<ForkServer>>;

  [[nodiscard]] std::shared_ptr<ForkServer> start(Side side, const std::string& runtime) const;
  void warm_up(ForkServer& server, Side side, const std::string& runtime) const;

  std::shared_ptr<ForkServer> primed_server(Side side, const FileRun& run);
  std::unique_ptr<ForkedWorker> fork_from(std::shared_ptr<ForkServer> server, Side side,
                                          std::uint32_t layout_seed);

  struct Running {
    std::mutex mutex;
    ByRuntime by_runtime;
  };

  Sides<Launcher> launchers_;
  double compile_limit_seconds_;
  Cores everywhere_ = allowed_cores();
  Random random_;
  std::atomic<Random::result_type> hash_seed_;  ///< The same on both sides, so that sets iterate alike.
  std::set<std::pair<std::string, Device>> uses_;
  std::mutex replacing_;
  Sides<Running> running_;
  Sides<PrimedServers> primed_;
};

}  // namespace kernel_gate
