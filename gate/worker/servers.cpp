#include "gate/worker/servers.hpp"

#include "gate/system/in_parallel.hpp"
#include "gate/system/on_both_sides.hpp"

namespace kernel_gate {

Servers::Servers(Sides<Launcher> launchers, double compile_limit_seconds, std::uint32_t seed)
    : launchers_(std::move(launchers)),
      compile_limit_seconds_(compile_limit_seconds),
      random_(~seed),
      hash_seed_(random_()) {}

std::shared_ptr<ForkServer> Servers::start(Side side, const std::string& runtime) const {
  Command command = launchers_[side].server;
  command.environment["PYTHONHASHSEED"] = std::to_string(hash_seed_);
  // A lane's thread is pinned, which a server must not inherit.
  return std::async(std::launch::async,
                    [&] {
                      pin_thread(0, everywhere_);
                      auto server = std::make_shared<ForkServer>(std::move(command), runtime);
                      warm_up(*server, side, runtime);
                      return server;
                    })
      .get();
}

void Servers::warm_up(ForkServer& server, Side side, const std::string& runtime) const {
  for (const auto& [its_runtime, device] : uses_) {
    if (its_runtime == runtime) server.warm_up(device, launchers_[side].audit);
  }
}

std::string Servers::prepare(Side side, const std::string& runtime) {
  const std::shared_ptr<ForkServer> running = server(side, runtime);
  warm_up(*running, side, runtime);
  return running->torch_version();
}

std::shared_ptr<ForkServer> Servers::server(Side side, const std::string& runtime) {
  Running& running = running_[launchers_.base.server == launchers_.head.server ? Side::head : side];
  const std::scoped_lock lock(running.mutex);
  std::shared_ptr<ForkServer>& server = running.by_runtime[runtime];
  if (!server || !server->is_alive()) server = start(side, runtime);
  return server;
}

std::shared_ptr<ForkServer> Servers::primed_server(Side side, const FileRun& run) {
  return primed_[side].get(
      run, [&] { return fork_worker(side, run.runtime, static_cast<std::uint32_t>(hash_seed_)); });
}

std::unique_ptr<ForkedWorker> Servers::fork_from(std::shared_ptr<ForkServer> server, Side side,
                                                 std::uint32_t layout_seed) {
  return std::make_unique<ForkedWorker>(std::move(server), launchers_[side], layout_seed,
                                        compile_limit_seconds_);
}

std::unique_ptr<ForkedWorker> Servers::fork_worker(Side side, const std::string& runtime,
                                                   std::uint32_t layout_seed) {
  return fork_from(server(side, runtime), side, layout_seed);
}

std::unique_ptr<ForkedWorker> Servers::fork_worker(Side side, const FileRun& run, std::uint32_t layout_seed) {
  auto primed = primed_server(side, run);
  return fork_from(primed ? std::move(primed) : server(side, run.runtime), side, layout_seed);
}

void Servers::prime(const std::vector<Sides<FileRun>>& pairs) {
  in_parallel(2 * pairs.size(), [&](std::size_t index) {
    const Side side = both_sides.at(index % 2);
    primed_server(side, pairs[index / 2][side]);
  });
}

Workers Servers::fork_pair(const Sides<FileRun>& runs, std::uint32_t layout_seed) {
  const std::scoped_lock lock(replacing_);
  Sides<std::shared_ptr<ForkServer>> primed;
  on_both_sides([&](Side side) { primed[side] = primed_server(side, runs[side]); });
  Workers workers;
  on_both_sides([&](Side side) {
    const bool are_primed = primed.base && primed.head;
    workers[side] =
        fork_from(are_primed ? primed[side] : server(side, runs[side].runtime), side, layout_seed);
  });
  return workers;
}

void Servers::restart() {
  hash_seed_ = random_();
  Sides<ByRuntime> fresh;
  on_both_sides([&](Side side) {
    {
      const std::scoped_lock lock(running_[side].mutex);
      fresh[side] = running_[side].by_runtime;
    }
    for (auto& [runtime, server] : fresh[side]) server = start(side, runtime);
  });
  const std::scoped_lock replacing(replacing_);
  for (const Side side : both_sides) primed_[side].clear();
  const std::scoped_lock lock(running_.base.mutex, running_.head.mutex);
  for (const Side side : both_sides) running_[side].by_runtime.swap(fresh[side]);
}

GpuProbe Servers::probe_gpu(const std::string& runtime) {
  Workers workers;
  Sides<Labels> found;
  try {
    on_both_sides([&](Side side) {
      workers[side] = fork_worker(side, runtime);
      found[side] = workers[side]->find_gpu();
    });
  } catch (const WorkerFailed& failed) {
    return {.problem = failed.failure.cause};
  }
  return {.name = found.head.gpus.front(), .labels = found.head};
}

}  // namespace kernel_gate
