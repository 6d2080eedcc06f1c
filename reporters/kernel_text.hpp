#pragma once

#include "gate/result/kernel.hpp"

namespace kernel_gate {

/// "The kernel `k` changed: registers 128 to 255; 96 bytes now spill."
std::string describe_kernel_change(const KernelChange& change);

}  // namespace kernel_gate
