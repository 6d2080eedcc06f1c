#pragma once

#include "runtime/timer/block_request.hpp"
#include "runtime/timer/trace_format.hpp"

namespace kernel_gate::timer {

/// Makes the calls with the line tracer on, and adds them to the trace store. The first `warm_calls` are left
/// out.
KgBlock trace_block(const BlockRequest& request, std::int64_t warm_calls, trace::CallKind kind);

}  // namespace kernel_gate::timer
