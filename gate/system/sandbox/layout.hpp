#pragma once

#include <map>

#include "gate/system/sandbox/sandbox.hpp"

namespace kernel_gate::sandbox {

/// Real paths, and the links that lead to them.
struct Layout {
  std::map<fs::path, bool> is_shown;
  std::map<fs::path, fs::path> links;

  void show(const fs::path& path, int depth = 0);
  [[nodiscard]] bool shows_parent_of(fs::path path) const;
};

/// With the devices that programs need.
Layout lay_out(const SandboxView& view);

}  // namespace kernel_gate::sandbox
