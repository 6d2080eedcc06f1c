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

/// Each side's fork servers, started when first needed. The two sides may be used from two threads.
class Servers {
 public:
  Servers(Sides<Launcher> launchers, double compile_limit_seconds, std::uint32_t seed);

  ForkServer& server(Side side, const std::string& runtime);

  /// A side has one worker at a time: end the last one first.
  std::unique_ptr<ForkedWorker> fork_worker(Side side, const std::string& runtime);

  /// Replaces the running servers, whose workers all inherit their address layout and hash seed.
  /// No worker may be alive.
  void restart();

  /// Asks both sides at once, as they will have to share the GPU. No worker may be alive.
  GpuProbe probe_gpu();

 private:
  void draw_hash_seed();

  Sides<Launcher> launchers_;
  double compile_limit_seconds_;
  Sides<Random> layout_random_;
  Sides<std::map<std::string, std::unique_ptr<ForkServer>>> servers_;
};

}  // namespace kernel_gate
