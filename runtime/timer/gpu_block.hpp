#pragma once

#include "runtime/timer/block_request.hpp"

namespace kernel_gate::timer {

/// Each call is timed by itself, from an idle device to an idle device.
KgBlock time_gpu_block(const BlockRequest& request);

/// Makes the calls with no wait between them, each behind so many flushes of the L2 cache. Those let the host
/// get ahead, so that a clock outside the process sees the time on the GPU alone.
void queue_calls(const BlockRequest& request, int flushes);

/// Waits up to ten seconds for other processes' kernels, which go on after those have been suspended.
void await_idle_gpu();

}  // namespace kernel_gate::timer
