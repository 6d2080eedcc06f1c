#include "runtime/timer/gpu_block.hpp"

#include <unistd.h>

#include "runtime/timer/cuda_driver.hpp"
#include "runtime/timer/cupti_collector.hpp"

namespace kernel_gate::timer {
namespace {

struct CallTime {
  double seconds = 0;
  double host_seconds = 0;  ///< 0 if it cannot be told.
};

/// The device must be idle.
double seconds_until_idle(const BlockRequest& request) {
  const std::int64_t start = wall_nanoseconds();
  call(request.run);
  synchronise_device();
  return to_seconds(wall_nanoseconds() - start);
}

CallTime time_on_host(const BlockRequest& request) {
  synchronise_device();
  const double seconds = seconds_until_idle(request);
  return {seconds, seconds};
}

CallTime time_with_cupti(const BlockRequest& request) {
  if (request.cold_l2) flush_l2();
  synchronise_device();
  take_activity();  // Leaves out the flush and the preparation.
  const double host_seconds = seconds_until_idle(request);
  return {to_seconds(static_cast<std::int64_t>(union_length(take_activity()))), host_seconds};
}

CallTime time_with_events(const BlockRequest& request) {
  synchronise_device();
  if (request.cold_l2) flush_l2();  // Not waited for: while it runs, the host gets ahead with the launch.
  record_start_event();
  call(request.run);
  record_end_event();
  synchronise_device();
  return {seconds_between_events()};
}

/// A write to the GPU's memory, as the work that `calibrate` adds to device time.
constexpr KgCallable write_on_device{.invoke = [](void*, void*, void*) -> void* {
                                       static char done = 0;
                                       flush_l2();
                                       return &done;
                                     },
                                     .release = [](void*) {}};

}  // namespace

KgBlock time_gpu_block(const BlockRequest& request) {
  auto* time_call = time_on_host;
  if (request.clock == kg_cupti) time_call = time_with_cupti;
  if (request.clock == kg_cuda_events) time_call = time_with_events;
  set_tracing(request.clock == kg_cupti);
  touch_device();

  KgBlock block{};
  for (std::int64_t index = 0; index < request.calls; ++index) {
    call(request.prepare);
    auto [seconds, host_seconds] = time_call(request);
    block.wall_seconds += host_seconds;
    if (request.extra != nullptr) {
      seconds += request.extra->add_to_call([&](double owed) {
        return time_call == time_on_host ? compute_for(owed)
                                         : time_call({.run = &write_on_device, .cold_l2 = false}).seconds;
      });
    }
    block.seconds += seconds;
    block.longest_call = std::max(block.longest_call, seconds);
  }
  return block;
}

void queue_calls(const BlockRequest& request, int flushes) {
  set_tracing(false);
  for (std::int64_t index = 0; index < request.calls; ++index) {
    call(request.prepare);
    for (int flush = 0; flush < flushes; ++flush) flush_l2();
    call(request.run);
  }
  synchronise_device();
}

void await_idle_gpu() {
  constexpr double longest_wait_seconds = 10;
  // A busy process gets the GPU back during the pause, and keeps it for a time slice of about 2 ms.
  constexpr useconds_t pause_microseconds = 200;
  constexpr double longest_idle_answer_seconds = 500e-6;
  constexpr int telling_answers = 3;
  const std::int64_t start = wall_nanoseconds();
  for (int quick = 0;
       quick < telling_answers && to_seconds(wall_nanoseconds() - start) < longest_wait_seconds;) {
    usleep(pause_microseconds);
    const std::int64_t asked = wall_nanoseconds();
    touch_device();
    synchronise_device();
    quick = to_seconds(wall_nanoseconds() - asked) < longest_idle_answer_seconds ? quick + 1 : 0;
  }
}

}  // namespace kernel_gate::timer
