#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kernel_gate::mcp {

struct Settings {
  std::filesystem::path root;  ///< Of the repository; canonical.
  bool is_read_only = false;
  std::optional<std::string> dashboard;
  std::optional<std::string> config_file;  ///< From the root.
  /// What the user chose, and no tool's caller can: these run programs, and say where keys go.
  std::vector<std::string> setup_flags;
  std::vector<std::string> audit_flags;
  std::vector<std::string> proposer_flags;
};

/// Speaks MCP on standard input and output until the input ends. Jobs that still run end with it.
void serve(const Settings& settings);

}  // namespace kernel_gate::mcp
