#pragma once

// The C interface of the library that a worker loads. It knows nothing of any framework, and needs no Python
// to build. Functions that return text return null on success, and otherwise an error that lasts until the
// next call.

#include <array>
#include <cstddef>
#include <cstdint>

#define KERNEL_GATE_EXPORT extern "C" __attribute__((visibility("default")))

/// `invoke(target, arguments, keywords)` returns null on failure; its result goes to `release`.
/// CPython's PyObject_Call and Py_DecRef fit as they are, so no Python code runs between timed calls.
struct KgCallable {
  void* (*invoke)(void*, void*, void*);
  void (*release)(void*);
  void* target;
  void* arguments;
  void* keywords;
  int is_brief;  ///< Of a step before each call: it costs less than reading a thread's own time twice.
};

/// Holds each result of `call` until the next call starts, so that the last of a block can be checked.
struct KgKeeper {
  KgCallable call;
  void* result;
};

/// Floating-point numbers in the host's memory, whose mantissas take other bits at each turn. Unlike a copy,
/// that leaves the caches and the branch predictors as the last call left them.
struct KgScramble {
  void* elements;
  std::size_t count;
  const void* masks;  ///< Random, as wide as an element, and `turns + period` of them.
  std::size_t turns;
  std::size_t period;
  int element_bits;
  int mantissa_bits;
  std::int64_t turn;  ///< The one whose masks the elements have; negative for none.
  KgScramble* next;
};

/// In the order of kernel_gate::Clock.
enum KgClock : int { kg_own_time, kg_wall_time, kg_synchronised_wall_time, kg_cupti, kg_cuda_events };

struct KgBlock {
  double seconds;        ///< For all calls, by the chosen clock.
  double longest_call;   ///< By the same clock, as near as can be told.
  double elapsed;        ///< Wall time, untimed work included.
  double wall_seconds;   ///< For all calls, by the host's clock. 0 with CUDA events.
  int waits_for_itself;  ///< Whether it had more at work than cores, so that only wall time is fair.
};

struct KgGpuState {
  unsigned sm_clock_mhz;
  unsigned memory_clock_mhz;
  std::uint64_t throttle_reasons;  ///< NVML's bit mask.
};

/// Shares of the GPU's peak, for one kernel.
struct KgCounters {
  double dram_throughput;
  double sm_throughput;
  double occupancy;
};

/// A launch. See cubin.hpp for the fields about its code, which are empty and 0 where that is not known.
struct KgKernel {
  const char* symbol;
  const char* digest;
  std::array<int, 3> grid;
  std::array<int, 3> block;
  int shared_bytes;
  int registers;
  int local_bytes;
  int instructions;
  int float64_instructions;
  int tensor_instructions;
  double occupancy;
};

/// Makes the calling server adopt its workers' orphans, so that they can be found and ended.
KERNEL_GATE_EXPORT void kg_become_server();

/// Ties a forked worker's life to its server's, and seeds its memory layout.
KERNEL_GATE_EXPORT void kg_become_worker(std::uint32_t layout_seed);

/// See memory_layout.hpp.
KERNEL_GATE_EXPORT void kg_level_heap();
KERNEL_GATE_EXPORT int kg_move_heap();
KERNEL_GATE_EXPORT void kg_release_heap_padding();

/// See library_pages.hpp.
KERNEL_GATE_EXPORT void kg_map_constants();

/// Adds bytes to a hash, whose 32 characters are in `text`.
KERNEL_GATE_EXPORT void kg_digest(const char* bytes, std::size_t size, char* text);

/// Adds real work to every call that is timed from now on: `share` of the call's own time, or none for 0.
KERNEL_GATE_EXPORT void kg_slow_down(double share);

/// Times `calls` calls of `run`. `prepare`, unless null, runs untimed before each.
KERNEL_GATE_EXPORT const char* kg_time_block(const KgCallable* run, const KgCallable* prepare,
                                             std::int64_t calls, KgClock clock, int cores, int cold_l2,
                                             KgBlock* block);

/// The two functions of a callable whose target is a KgKeeper.
KERNEL_GATE_EXPORT void* kg_invoke_keeper(void* keeper, void* arguments, void* keywords);
KERNEL_GATE_EXPORT void kg_release_nothing(void* result);

KERNEL_GATE_EXPORT void kg_scramble(KgScramble* scramble, std::int64_t turn);
/// The `invoke` of a callable whose target is a KgScramble. It takes the whole list one turn on.
KERNEL_GATE_EXPORT void* kg_invoke_scrambles(void* first, void* arguments, void* keywords);

/// For these two, see gpu_block.hpp.
KERNEL_GATE_EXPORT const char* kg_queue_calls(const KgCallable* run, const KgCallable* prepare,
                                              std::int64_t calls, int flushes);
KERNEL_GATE_EXPORT const char* kg_await_idle_gpu();

/// Finds CUPTI: the copy in this process, else one in the colon-separated `folders`, else the system's.
KERNEL_GATE_EXPORT const char* kg_open_cupti(const char* folders);

/// See cupti_collector.hpp.
KERNEL_GATE_EXPORT int kg_has_used_one_stream();

KERNEL_GATE_EXPORT const char* kg_read_gpu_state(KgGpuState* state);

/// See cupti_kernels.hpp.
KERNEL_GATE_EXPORT const char* kg_watch_kernels(const char* folders);
KERNEL_GATE_EXPORT const char* kg_list_kernels(const KgCallable* run, const KgKernel** kernels,
                                               std::size_t* count);

/// Lines of the Python files at or below `paths`, which a null ends, will be traced.
KERNEL_GATE_EXPORT void kg_choose_traced_paths(const char* const* paths);

/// See line_tracer.hpp.
KERNEL_GATE_EXPORT void kg_trace_modules(void* calling_code, void* list);

/// See cupti_trace.hpp. `folders` are as for kg_open_cupti.
KERNEL_GATE_EXPORT const char* kg_start_device_trace(const char* folders);

/// As kg_time_block; see traced_block.hpp.
KERNEL_GATE_EXPORT const char* kg_trace_block(const KgCallable* run, const KgCallable* prepare,
                                              std::int64_t calls, KgClock clock, int cores, int cold_l2,
                                              KgBlock* block, int warm_calls, int kind);

/// Ends the tracing, writes the format of trace_format.hpp, and closes the descriptor.
KERNEL_GATE_EXPORT const char* kg_write_trace(int descriptor);

/// See cupti_counters.hpp. `count` is the room in `counters`, and then how many are there.
KERNEL_GATE_EXPORT const char* kg_read_counters(const char* folders, const KgCallable* run,
                                                const KgCallable* prepare, int cold_l2, KgCounters* counters,
                                                std::size_t* count);
