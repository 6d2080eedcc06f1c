#pragma once

#include <map>
#include <memory>
#include <string>

#include "gate/measure/pair_sampler.hpp"
#include "gate/worker/forked_worker.hpp"

namespace kernel_gate {

struct GpuProbe {
  std::optional<std::string> name;
  std::string problem;  ///< Why there is none.
};

/// The fork servers, started when first needed. The two sides may be used from two threads.
///
/// Where the launchers allow it, one server forks both sides. Two would each have an address layout of their
/// own, which makes all of one side's workers a percent or two slower, however many pairs are measured.
class Servers {
 public:
  Servers(Sides<Launcher> launchers, double compile_limit_seconds, std::uint32_t seed);

  std::shared_ptr<ForkServer> server(Side side, const std::string& runtime);

  /// `layout_seed` shifts the worker's memory. Both workers of a pair get the same.
  std::unique_ptr<ForkedWorker> fork_worker(Side side, const std::string& runtime,
                                            std::uint32_t layout_seed = 0);

  /// Replaces the running servers, whose workers all inherit their address layout and hash seed.
  /// No worker may be alive.
  void restart();

  /// Asks both sides at once, as they will have to share the GPU. No worker may be alive.
  GpuProbe probe_gpu();

 private:
  void draw_hash_seed();

  struct Running {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<ForkServer>> by_runtime;
  };

  Sides<Launcher> launchers_;
  double compile_limit_seconds_;
  Random random_;
  Sides<Running> running_;
};

}  // namespace kernel_gate
