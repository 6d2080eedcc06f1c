#pragma once

#include <string_view>

#include "runtime/timer/interval_union.hpp"

// Failures throw std::runtime_error.
namespace kernel_gate::timer {

/// See kg_open_cupti. Fails if another profiler holds CUPTI.
void open_cupti(std::string_view folders);

/// Turns the recording of kernels, copies and memsets on or off. Does nothing if it already is.
void set_tracing(bool on);

/// The device activity since the last call, in nanoseconds, on all streams. Synchronise first.
Intervals take_activity();

/// Whether there has been activity, all of it on one stream and none in a graph.
bool has_used_one_stream();

}  // namespace kernel_gate::timer
