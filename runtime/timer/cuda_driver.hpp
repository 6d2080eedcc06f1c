#pragma once

#include <cstddef>
#include <string>

#include "runtime/timer/occupancy.hpp"

// The few driver calls that timing needs, on the calling thread's current context. The driver is opened at
// run time, and its interface is stable, so no header is needed. Failures throw std::runtime_error.
namespace kernel_gate::timer {

int current_device();
void* current_context();

/// Waits for all streams, on every GPU that the process uses.
void synchronise_device();

/// Queues a write of twice the L2 cache's size, which evicts everything in it.
void flush_l2();

/// Queues a tiny write. Once it is done, the GPU has switched over from the other side's context.
void touch_device();

std::string device_bus_id();
Multiprocessor describe_multiprocessor();

/// A pair of events on the default stream.
void record_start_event();
void record_end_event();
double seconds_between_events();

}  // namespace kernel_gate::timer
