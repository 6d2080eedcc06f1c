#pragma once

#include <map>
#include <optional>

#include "gate/result/sides.hpp"
#include "gate/system/sandbox/sandbox.hpp"

namespace kernel_gate {

/// Two files of one working tree, of which each side runs one.
struct Rivals {
  Sides<std::string> typed;                         ///< As the user named them.
  Sides<std::string> paths;                         ///< From the root.
  std::map<std::string, fs::path> candidate_files;  ///< What head alone is given, and from where.
  /// For a figure that will be reported: the default budget is `run`'s, and not a brief one.
  bool is_thorough = false;
};

/// Head is not trusted.
struct AuditRequest {
  bool scans = true;
  bool uses_sandbox = true;
  SandboxLimits limits = default_sandbox_limits();
  std::vector<fs::path> readable;  ///< Absolute. The sandbox shows them too.
  std::optional<std::uint64_t> seed;
  std::map<std::string, std::string> domains;  ///< By the inputs' names.
  std::optional<Rivals> rivals;                ///< For `verify`, which fills it in.
};

}  // namespace kernel_gate
