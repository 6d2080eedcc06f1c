#pragma once

#include <optional>
#include <string>

#include "gate/revision/interpreter.hpp"
#include "gate/revision/snapshot.hpp"
#include "gate/system/sandbox/sandbox.hpp"

namespace kernel_gate {

struct BuildRequest {
  std::string script;  ///< For `sh -e`.
  double limit_seconds = 0;
  std::string commit;
  fs::path cache;
  std::vector<fs::path> overlay;  ///< Folders of packages that come before the interpreter's own.
  Environment environment;
  std::optional<SandboxView> view;  ///< Confines the command. `cache` must then be this build's alone.
  SandboxLimits limits;
  std::shared_ptr<const WriteGuard> write_guard;  ///< For a command that is not confined.
};

/// Builds keep absolute paths, so each is made and stays in the cache, at a path that its inputs name.
struct Build {
  fs::path folder;
  std::string failure;  ///< Empty if it worked.
  std::string log;
  bool from_cache = false;
  Descriptor lock;  ///< Keeps other runs from evicting it.

  /// Where the command ran.
  [[nodiscard]] fs::path tree() const { return folder / "tree"; }
  /// A virtual environment over the user's: whatever the command installs lands here.
  [[nodiscard]] fs::path prefix() const { return folder / "prefix"; }
  [[nodiscard]] fs::path site_folder(const Interpreter& interpreter) const;
};

/// Builds a copy of the snapshot, unless the same source, command and toolchain were built before, and copies
/// what the build wrote there into the snapshot. A failure is returned, and never cached.
Build build_snapshot(const Git& repository, const Snapshot& snapshot, const Interpreter& interpreter,
                     const BuildRequest& request);

/// Puts a prefix's programs and libraries first, as activating it would.
void activate_prefix(Environment& environment, const fs::path& prefix);

}  // namespace kernel_gate
