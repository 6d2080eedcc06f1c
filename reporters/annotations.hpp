#pragma once

#include <string>
#include <string_view>

#include "gate/result/report.hpp"

// Workflow commands of GitHub Actions, each a whole line.
namespace kernel_gate {

/// An error on the workload for each failing row, and warnings. GitHub shows ten of each from a step, so
/// every workload's worst row comes before any one's second.
std::string render_annotations(const Report& report);

std::string error_annotation(std::string_view message);
std::string warning_annotation(std::string_view message);

/// The text with a space put into whatever the runner would take for a command.
std::string without_commands(std::string_view text);

}  // namespace kernel_gate
