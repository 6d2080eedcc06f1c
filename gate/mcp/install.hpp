#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gate/result/vocabulary.hpp"

namespace kernel_gate {

enum class McpClient { claude_code, cursor, codex, vscode };
template <>
struct Names<McpClient> {
  static constexpr std::array all{"claude_code", "cursor", "codex", "vscode"};
};

namespace mcp {

/// Puts the server, with `flags`, into the client's configuration in the repository, and the skill beside it.
/// Gives what it did, in sentences. Throws UsageError, having changed nothing, for a file that it cannot
/// merge.
std::vector<std::string> install(McpClient client, const std::filesystem::path& root,
                                 const std::vector<std::string>& flags);

}  // namespace mcp
}  // namespace kernel_gate
