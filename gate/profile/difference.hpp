#pragma once

#include "gate/profile/edits.hpp"
#include "gate/profile/sites.hpp"

namespace kernel_gate {

/// Sites that do the same job on the two sides. One side may have none.
struct SitePair {
  Sides<Sites> parts;
  Sides<Site> merged;
  std::optional<InputChange> input;

  [[nodiscard]] bool has_both() const { return !parts.base.empty() && !parts.head.empty(); }
  /// Head, unless only base has it.
  [[nodiscard]] Side side() const { return parts.head.empty() ? Side::base : Side::head; }
  /// Whether both sides call it as often, and on like tensors.
  [[nodiscard]] bool does_same_work() const;
};

/// Pairs each op with itself on the other side, though its line has moved or was edited. Layers of a model
/// that changed alike make one pair. Every site is in exactly one.
std::vector<SitePair> pair_sites(const Sides<Breakdown>& breakdowns, Edits& edits);

/// Sorts by added time. Past the `most` that changed most, ops are summed into one entry, so the times still
/// add up.
void keep_largest(std::vector<OpChange>& changes, std::size_t most);

}  // namespace kernel_gate
