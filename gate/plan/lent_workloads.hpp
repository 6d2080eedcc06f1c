#pragma once

#include "gate/config/config.hpp"
#include "gate/system/git.hpp"

namespace kernel_gate {

/// The working tree's workloads that older commits can be lent: one is often written only once the slowdown
/// has been noticed. `flags` have paths from the root.
std::vector<std::string> lendable_workloads(const Git& repository, const Config& file, const Config& flags);

}  // namespace kernel_gate
