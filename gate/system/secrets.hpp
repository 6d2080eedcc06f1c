#pragma once

#include <string>

// The tokens of GitHub and of the dashboard, which the gate finds in its environment.
namespace kernel_gate {

/// Moves them out of the block that /proc/PID/environ shows to a workload. Call it before any thread starts.
void hide_tokens_from_proc();

/// Whether a variable is a token, or holds one under another name.
bool reveals_token(const std::string& name, const std::string& value);

/// With *** for each token.
std::string redact(std::string text);

}  // namespace kernel_gate
