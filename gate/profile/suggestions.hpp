#pragma once

#include "gate/profile/sites.hpp"

namespace kernel_gate {

/// What the built-in rules find, the largest gain first. With `suspects`, which are indices of sites, only
/// what concerns one of them, however little it may gain.
std::vector<Suggestion> suggest_fixes(const Breakdown& breakdown, const std::optional<Peaks>& peaks,
                                      const std::optional<std::set<std::size_t>>& suspects = std::nullopt);

}  // namespace kernel_gate
