#pragma once

#include "gate/check/suite_listing.hpp"
#include "gate/workspace/workspace.hpp"

namespace kernel_gate {

/// Skips the rows of one file that time somebody else's kernel for comparison. A name such as
/// `provider=torch` is not enough: the library must have no hand in the row, and the sides must have the same
/// packages.
void skip_baselines(std::vector<Job>& rows, const Sides<Listing>& listings, const Workspace& workspace);

}  // namespace kernel_gate
