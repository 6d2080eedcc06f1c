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
  std::vector<fs::path> mirrors;       ///< Other copies of the repository: paths there are moved to the snapshot.
  std::vector<fs::path> environments;  ///< Folders within a mirror that stay where they are.
  std::vector<std::string> shared_modules;
};

/// How to start one side. Each has its own, which a sandbox can wrap.
struct Launcher {
  Side side = Side::base;
  Command command;  ///< Its last argument is the shim's start script.
  ImportPlan imports;
};

/// Where a side's snapshot belongs. Both sides' paths are equally long, and so are their environments.
fs::path snapshot_folder(const fs::path& scratch, Side side);

/// Unpacks the shim into the scratch folder, and sets up a launcher that imports from the environment only.
Launcher make_launcher(Side side, const fs::path& python, const fs::path& scratch, const fs::path& cache);

/// One for each file in the shim's `runtimes` folder.
std::vector<std::string> available_runtimes();

}  // namespace kernel_gate
