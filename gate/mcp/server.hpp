#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/sides.hpp"

namespace kernel_gate::mcp {

struct Settings {
  std::filesystem::path root;  ///< Of the repository; canonical.
  bool is_read_only = false;
  std::optional<std::string> dashboard;
  std::optional<std::string> config_file;  ///< From the root.
  /// What the user chose, and no tool's caller can: these run programs, and say where keys go.
  std::vector<std::string> setup_flags;
  std::vector<std::string> sandbox_flags;
  std::vector<std::string> audit_flags;
  std::vector<std::string> proposer_flags;
  /// Each `--on`, spelt out as the server starts, since an agent can edit the configuration.
  std::vector<std::string> runner_flags;
  /// Chosen as the server starts: an interpreter is first run outside the sandbox, and an agent can edit the
  /// configuration. Empty if the user has switched the sandbox off.
  std::optional<Sides<std::string>> interpreters;

  [[nodiscard]] bool uses_sandbox() const { return interpreters.has_value(); }
};

/// Speaks MCP on standard input and output until the input ends. Jobs that still run end with it.
void serve(const Settings& settings);

}  // namespace kernel_gate::mcp
