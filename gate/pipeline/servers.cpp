#include "gate/pipeline/servers.hpp"

#include "gate/pipeline/on_both_sides.hpp"

namespace kernel_gate {

Servers::Servers(Sides<Launcher> launchers, double compile_limit_seconds, std::uint32_t seed)
    : launchers_(std::move(launchers)), compile_limit_seconds_(compile_limit_seconds), layout_random_{Random(seed + 1), Random(seed + 2)} {
  draw_hash_seed();
}

ForkServer& Servers::server(Side side, const std::string& runtime) {
  std::unique_ptr<ForkServer>& server = servers_[side][runtime];
  if (!server || !server->is_alive()) server = std::make_unique<ForkServer>(launchers_[side], runtime);
  return *server;
}

std::unique_ptr<ForkedWorker> Servers::fork_worker(Side side, const std::string& runtime) {
  return std::make_unique<ForkedWorker>(server(side, runtime), layout_random_[side](), compile_limit_seconds_);
}

void Servers::restart() {
  draw_hash_seed();
  on_both_sides([&](Side side) {
    for (auto& [runtime, running] : servers_[side]) {
      running.reset();
      server(side, runtime);
    }
  });
}

GpuProbe Servers::probe_gpu() {
  Sides<std::unique_ptr<ForkedWorker>> workers;
  Sides<std::string> names;
  try {
    on_both_sides([&](Side side) {
      workers[side] = fork_worker(side, default_runtime);
      names[side] = workers[side]->find_gpu();
    });
  } catch (const WorkerFailed& failed) {
    return {.problem = failed.failure.cause};
  }
  return {.name = names.head};
}

// The same on both sides, so that sets iterate alike.
void Servers::draw_hash_seed() {
  const std::string seed = std::to_string(layout_random_.base());
  for (const Side side : both_sides) launchers_[side].command.environment["PYTHONHASHSEED"] = seed;
}

}  // namespace kernel_gate
