#pragma once

#include "gate/pipeline/plan.hpp"
#include "gate/pipeline/servers.hpp"

namespace kernel_gate {

/// Runs each executable once on each side, and gives every benchmark that it reports a row of its own.
void list_command_rows(Plan& plan, Servers& servers, std::uint32_t seed, Progress& progress);

}  // namespace kernel_gate
