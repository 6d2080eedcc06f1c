#pragma once

#include <string>
#include <vector>

#include "gate/result/sides.hpp"
#include "gate/system/files.hpp"
#include "gate/system/process.hpp"

namespace kernel_gate {

/// What the shim needs in order to import one side's code and no other.
struct ImportPlan {
  fs::path snapshot;
  std::vector<fs::path> roots;
  std::vector<fs::path> mirrors;  ///< Other copies of the repository: paths there are moved to the snapshot.
  std::vector<fs::path> environments;  ///< Folders within a mirror that stay where they are.
  std::vector<std::string> shared_modules;
};

/// How to start one side. Each has its own, which a sandbox can wrap.
struct Launcher {
  Side side = Side::base;
  Command server;  ///< Its last argument is the shim's start script. Sides with equal ones share a server.
  Environment environment;  ///< What a worker adds to the server's. It also moves into the snapshot.
  ImportPlan imports;
};

/// Where a side's snapshot belongs. Both sides' paths are equally long, and so are their environments.
fs::path snapshot_folder(const fs::path& scratch, Side side);

/// Writes out the shim and the timer library, which travel inside the binary.
void unpack_shim(const fs::path& scratch);

/// A launcher that imports from the environment only.
Launcher make_launcher(Side side, const fs::path& python, const fs::path& scratch, const fs::path& cache);

}  // namespace kernel_gate
