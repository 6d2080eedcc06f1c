#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "gate/worker/forked_worker.hpp"

namespace kernel_gate {

/// What one side's worker is going to load.
struct FileRun {
  std::string runtime;
  std::string path;
  const Cell* cell = nullptr;
  std::optional<Pause> pause;
  int all_cores = 0;  ///< See LoadOptions.
};

/// One side's servers that have run a file up to its pause. Any thread may use them.
class PrimedServers {
 public:
  /// Null if the run has no pause or does not reach it safely, or if the others hold too much memory.
  /// `fork_worker` gives a worker from the runtime's own server.
  std::shared_ptr<ForkServer> get(const FileRun& run,
                                  const std::function<std::unique_ptr<ForkedWorker>()>& fork_worker);
  /// They last as long as their workers.
  void clear();

 private:
  struct Primed {
    std::mutex priming;
    Pause pause;
    std::shared_ptr<ForkServer> server;
    std::atomic<std::int64_t> bytes = 0;
  };

  std::shared_ptr<Primed> entry_for(const FileRun& run);
  /// False if the others have, or may soon have, too much.
  bool reserve(Primed& entry, std::int64_t wanted);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Primed>> by_run_;
};

}  // namespace kernel_gate
