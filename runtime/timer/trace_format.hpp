#pragma once

#include <cstdint>

// What the timer library hands the gate after tracing: a Header, then the arrays that it counts, in its
// order, then the names, each ended by a zero. Times are nanoseconds of CLOCK_REALTIME, which the frameworks'
// profilers use too.
namespace kernel_gate::trace {

struct Header {
  std::uint64_t calls = 0;
  std::uint64_t marks = 0;
  std::uint64_t device_records = 0;
};

enum class CallKind : std::int32_t {
  with_ops,
  lines_only,  ///< Without the framework's profiler, which shows what that costs each line.
  reference,   ///< An eager call that shows where a compiled one's ops come from.
};

struct Call {
  std::int64_t start = 0;
  std::int64_t returned = 0;
  std::int64_t finished = 0;  ///< When the GPU had too.
  double own_share = 1;       ///< Of its wall time; the rest went to other processes.
  CallKind kind = CallKind::with_ops;
};

inline constexpr std::int32_t no_name = -1;

/// From here until the next mark, this was the innermost line of the traced files.
struct LineMark {
  std::int64_t time = 0;
  std::int32_t file = no_name;
  std::int32_t line = 0;
  std::int32_t depth = 0;         ///< How many frames of those files there were.
  std::int32_t module = no_name;  ///< The innermost that was running: an index into the shim's list.
  std::int32_t callbacks = 0;     ///< How often Python called the tracer meanwhile.
};

enum class DeviceEvent : std::int32_t { api_call, kernel, copy, memset };

struct DeviceRecord {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::uint32_t correlation = 0;  ///< Shared by an API call and the work that it queued.
  std::uint32_t stream = 0;
  std::int32_t name = no_name;
  DeviceEvent event = DeviceEvent::api_call;
};

}  // namespace kernel_gate::trace
