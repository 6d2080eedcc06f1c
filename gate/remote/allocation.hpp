#pragma once

#include <vector>

#include "gate/system/descriptor.hpp"

namespace kernel_gate::remote {

/// In a Slurm job, keeps this thread and all that it starts to the job's share of the node, since not every
/// cluster enforces that. Other agents avoid the same cores while the descriptors are open.
[[nodiscard]] std::vector<Descriptor> keep_to_allocation();

}  // namespace kernel_gate::remote
