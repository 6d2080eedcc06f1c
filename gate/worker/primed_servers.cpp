#include "gate/worker/primed_servers.hpp"

#include <fmt/format.h>

#include "gate/system/machine.hpp"

namespace kernel_gate {
namespace {

/// All that can have had an effect by the pause.
std::string key_of(const FileRun& run) {
  const Cell& cell = *run.cell;
  const Suite suite = cell.suite.value_or(Suite{});
  return fmt::format("{}\n{}\n{} {}\n{}\n{}\n{}\n{}", run.runtime, run.path, cell.configuration.threads,
                     run.all_cores, suite.module, suite.directory, suite.variant(),
                     fmt::join(cell.timers, " "));
}

/// Null if it does not pause.
std::unique_ptr<ForkedWorker> prime(const FileRun& run,
                                    const std::function<std::unique_ptr<ForkedWorker>()>& fork_worker) {
  try {
    for (Pause pause = run.pause.value();;) {
      auto worker = fork_worker();
      const auto [has_paused, safe_imports] = worker->prime(run.path, *run.cell, run.all_cores, pause);
      if (has_paused) return worker;
      if (safe_imports >= pause.late_imports.size()) return nullptr;
      pause.late_imports.resize(safe_imports);
    }
  } catch (const WorkerFailed&) {
    return nullptr;  // A plain worker will show whether that is the workload's fault.
  }
}

}  // namespace

std::shared_ptr<ForkServer> PrimedServers::get(
    const FileRun& run, const std::function<std::unique_ptr<ForkedWorker>()>& fork_worker) {
  if (!run.pause) return nullptr;
  const std::shared_ptr<Primed> entry = entry_for(run);
  Primed& primed = *entry;
  const std::scoped_lock lock(primed.priming);
  if (primed.pause == *run.pause && (!primed.server || primed.server->is_alive())) return primed.server;
  primed.server.reset();
  primed.pause = {};
  if (!reserve(primed, run.pause->bytes_of_scout)) return nullptr;
  auto worker = prime(run, fork_worker);
  primed.bytes = worker ? worker->own_memory() : 0;
  if (worker) primed.server = std::make_shared<ForkServer>(std::move(worker));
  primed.pause = *run.pause;
  return primed.server;
}

void PrimedServers::clear() {
  const std::scoped_lock lock(mutex_);
  by_run_.clear();
}

std::shared_ptr<PrimedServers::Primed> PrimedServers::entry_for(const FileRun& run) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Primed>& entry = by_run_[key_of(run)];
  if (!entry) entry = std::make_shared<Primed>();
  return entry;
}

bool PrimedServers::reserve(Primed& entry, std::int64_t wanted) {
  const std::scoped_lock lock(mutex_);
  entry.bytes = 0;
  std::int64_t bytes = 0;
  for (const auto& [key, primed] : by_run_) bytes += primed->bytes;
  if (bytes >= usable_memory_bytes() / 8) return false;
  entry.bytes = wanted;
  return true;
}

}  // namespace kernel_gate
