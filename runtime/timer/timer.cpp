#include "runtime/timer/timer.hpp"

#include <alloca.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "gate/system/hash.hpp"
#include "runtime/timer/cpu_block.hpp"
#include "runtime/timer/cupti_collector.hpp"
#include "runtime/timer/cupti_counters.hpp"
#include "runtime/timer/cupti_kernels.hpp"
#include "runtime/timer/cupti_trace.hpp"
#include "runtime/timer/gpu_block.hpp"
#include "runtime/timer/gpu_state.hpp"
#include "runtime/timer/library_pages.hpp"
#include "runtime/timer/line_tracer.hpp"
#include "runtime/timer/memory_layout.hpp"
#include "runtime/timer/trace_store.hpp"
#include "runtime/timer/traced_block.hpp"

namespace {

using namespace kernel_gate::timer;

std::optional<ExtraWork> extra_work;

template <typename Action>
const char* error_of(Action action) {
  static std::string error;
  try {
    action();
    return nullptr;
  } catch (const std::exception& caught) {
    error = caught.what();
    return error.c_str();
  }
}

}  // namespace

void kg_become_server() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void kg_become_worker(std::uint32_t layout_seed) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // So that its daemons are pinned, timed and ended with it.
  setpgid(0, 0);
  std::ofstream("/proc/self/oom_score_adj")
      << 1000;  // When memory runs out, the kernel takes a worker first.
  choose_memory_layout(layout_seed);
}

void kg_digest(const char* bytes, std::size_t size, char* text) {
  using kernel_gate::hash_text;
  std::ranges::copy(hash_text(text + hash_text({bytes, size})), text);
}

void kg_level_heap() {
  level_heap();
}

int kg_move_heap() {
  return move_heap() ? 1 : 0;
}

void kg_release_heap_padding() {
  release_heap_padding();
}

void kg_map_constants() {
  map_library_constants();
}

void kg_slow_down(double share) {
  extra_work = share > 0 ? std::optional(ExtraWork(share)) : std::nullopt;
}

const char* kg_time_block(const KgCallable* run, const KgCallable* prepare, std::int64_t calls, KgClock clock,
                          int cores, int cold_l2, KgBlock* block) {
  static_cast<volatile char*>(alloca(stack_padding_bytes() + 1))[0] = 0;
  const BlockRequest request{.run = run,
                             .prepare = prepare,
                             .calls = calls,
                             .clock = clock,
                             .cores = cores,
                             .cold_l2 = cold_l2 != 0,
                             .extra = extra_work ? &*extra_work : nullptr};
  return error_of([&] {
    const std::int64_t start = wall_nanoseconds();
    *block =
        clock == kg_own_time || clock == kg_wall_time ? time_cpu_block(request) : time_gpu_block(request);
    block->elapsed = to_seconds(wall_nanoseconds() - start);
    if (extra_work) extra_work->end_block(block->seconds, calls);
  });
}

void* kg_invoke_keeper(void* keeper, void* /*arguments*/, void* /*keywords*/) {
  auto& [call, result] = *static_cast<KgKeeper*>(keeper);
  if (result != nullptr) call.release(std::exchange(result, nullptr));
  return result = call.invoke(call.target, call.arguments, call.keywords);
}

void kg_release_nothing(void* /*result*/) {}

const char* kg_queue_calls(const KgCallable* run, const KgCallable* prepare, std::int64_t calls,
                           int flushes) {
  return error_of([&] { queue_calls({.run = run, .prepare = prepare, .calls = calls}, flushes); });
}

const char* kg_await_idle_gpu() {
  return error_of([] { await_idle_gpu(); });
}

const char* kg_open_cupti(const char* folders) {
  return error_of([&] { open_cupti(folders); });
}

int kg_has_used_one_stream() {
  return static_cast<int>(has_used_one_stream());
}

const char* kg_read_gpu_state(KgGpuState* state) {
  return error_of([&] { *state = read_gpu_state(); });
}

const char* kg_watch_kernels(const char* folders) {
  return error_of([&] { watch_kernels(folders); });
}

const char* kg_list_kernels(const KgCallable* run, const KgKernel** kernels, std::size_t* count) {
  return error_of([&] {
    const std::span<const KgKernel> listed = list_kernels({.run = run});
    *kernels = listed.data();
    *count = listed.size();
  });
}

void kg_trace_modules(void* calling_code, void* list) {
  trace_modules(calling_code, list);
}

void kg_choose_traced_paths(const char* const* paths) {
  const char* const* end = paths;
  while (*end != nullptr) ++end;
  choose_traced_paths({paths, end});
}

const char* kg_start_device_trace(const char* folders) {
  return error_of([&] { start_device_trace(folders); });
}

const char* kg_trace_block(const KgCallable* run, const KgCallable* prepare, std::int64_t calls,
                           KgClock clock, int cores, int cold_l2, KgBlock* block, int warm_calls, int kind) {
  return error_of([&] {
    *block = trace_block({run, prepare, calls, clock, cores, cold_l2 != 0}, warm_calls,
                         static_cast<kernel_gate::trace::CallKind>(kind));
  });
}

const char* kg_write_trace(int descriptor) {
  return error_of([&] {
    stop_device_trace();
    trace_store().write_to(descriptor);
  });
}

const char* kg_read_counters(const char* folders, const KgCallable* run, const KgCallable* prepare,
                             int cold_l2, KgCounters* counters, std::size_t* count) {
  return error_of([&] {
    const auto read =
        read_counters(folders, {.run = run, .prepare = prepare, .cold_l2 = cold_l2 != 0}, *count);
    *count = std::min(*count, read.size());
    std::copy_n(read.begin(), *count, counters);
  });
}
