#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/result/sides.hpp"
#include "gate/system/files.hpp"
#include "gate/system/process.hpp"
#include "gate/system/sandbox/sandbox.hpp"

namespace kernel_gate {

/// What the shim needs in order to import one side's code and no other.
struct ImportPlan {
  fs::path snapshot;
  std::vector<fs::path> roots;
  std::vector<fs::path> mirrors;  ///< Other copies of the repository: paths there are moved to the snapshot.
  std::vector<fs::path> environments;  ///< Folders within a mirror that stay where they are.
  std::vector<std::string> shared_modules;
};

/// What a side's workers need to know in an audit.
struct AuditRole {
  bool is_reference = false;   ///< Of `verify`. Of a file with both, it runs `Model` and not `ModelNew`.
  std::string reference_copy;  ///< In its snapshot: where a candidate without make_inputs finds one.
  bool will_compile = false;   ///< Its sources name torch.compile, whose start its server then does once.
};

/// How to start one side. Each has its own, which a sandbox can wrap.
struct Launcher {
  Side side = Side::base;
  Command server;  ///< Its last argument is the shim's start script. Sides with equal ones share a server.
  Environment environment;  ///< What a worker adds to the server's. It also moves into the snapshot.
  ImportPlan imports;
  std::optional<AuditRole> audit;
  bool takes_gpu_turns = false;  ///< See gpu_turns.hpp.
};

/// Where a side's snapshot belongs. Both sides' paths are equally long, and so are their environments.
fs::path snapshot_folder(const fs::path& scratch, Side side);

/// Writes out the shim and the timer library, which travel inside the binary.
void unpack_shim(const fs::path& scratch);

/// A launcher that imports from the environment only.
Launcher make_launcher(Side side, const fs::path& python, const fs::path& scratch, const fs::path& cache);

/// Puts the side into a sandbox of its own, with no secrets, and with all that it writes kept there.
/// `view` gets the side's snapshot, the shim and a writable folder.
void confine(Launcher& launcher, SandboxView view, const SandboxLimits& limits);

}  // namespace kernel_gate
