#include "gate/pipeline/servers.hpp"

#include "gate/pipeline/on_both_sides.hpp"

namespace kernel_gate {

Servers::Servers(Sides<Launcher> launchers, double compile_limit_seconds, std::uint32_t seed)
    : launchers_(std::move(launchers)), compile_limit_seconds_(compile_limit_seconds), random_(~seed) {
  draw_hash_seed();
}

std::shared_ptr<ForkServer> Servers::server(Side side, const std::string& runtime) {
  Running& running = running_[launchers_.base.server == launchers_.head.server ? Side::head : side];
  const std::scoped_lock lock(running.mutex);
  std::shared_ptr<ForkServer>& server = running.by_runtime[runtime];
  if (!server || !server->is_alive()) server = std::make_shared<ForkServer>(launchers_[side].server, runtime);
  return server;
}

std::unique_ptr<ForkedWorker> Servers::fork_worker(Side side, const std::string& runtime,
                                                   std::uint32_t layout_seed) {
  return std::make_unique<ForkedWorker>(server(side, runtime), launchers_[side], layout_seed,
                                        compile_limit_seconds_);
}

void Servers::restart() {
  draw_hash_seed();
  on_both_sides([&](Side side) {
    for (const auto& [runtime, stopped] : std::exchange(running_[side].by_runtime, {})) server(side, runtime);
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
  const std::string seed = std::to_string(random_());
  for (const Side side : both_sides) launchers_[side].server.environment["PYTHONHASHSEED"] = seed;
}

}  // namespace kernel_gate
