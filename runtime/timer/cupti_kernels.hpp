#pragma once

#include <span>
#include <string_view>

#include "runtime/timer/block_request.hpp"

// Failures throw std::runtime_error.
namespace kernel_gate::timer {

/// From now on, reads the code of each module that CUDA loads. It slows launches down, so it is not for a
/// process that is timed. See kg_open_cupti for `folders`.
void watch_kernels(std::string_view folders);

/// Makes one call, and gives each of its different launches once, in order. They last until the next time.
std::span<const KgKernel> list_kernels(const BlockRequest& request);

}  // namespace kernel_gate::timer
