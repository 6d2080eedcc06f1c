#include "runtime/timer/traced_block.hpp"

#include <algorithm>

#include "runtime/timer/cpu_block.hpp"
#include "runtime/timer/cuda_driver.hpp"
#include "runtime/timer/line_tracer.hpp"
#include "runtime/timer/trace_store.hpp"

namespace kernel_gate::timer {
namespace {

void* call_and_note(void* run, void* noted, void* /*keywords*/) {
  auto* traced = static_cast<trace::Call*>(noted);
  traced->start = trace_time();
  call(static_cast<const KgCallable*>(run));
  traced->finished = traced->returned = trace_time();
  return traced;
}

trace::Call trace_on_cpu(BlockRequest request) {
  trace::Call traced;
  const KgCallable noting{call_and_note, [](void*) {}, const_cast<KgCallable*>(request.run), &traced,
                          nullptr};
  request.run = &noting;
  request.calls = 1;
  const KgBlock block = time_cpu_block(request);
  traced.own_share = std::min(1.0, block.seconds / block.wall_seconds);
  return traced;
}

trace::Call trace_on_gpu(const BlockRequest& request) {
  call(request.prepare);
  if (request.cold_l2) flush_l2();
  synchronise_device();
  trace::Call traced;
  call_and_note(const_cast<KgCallable*>(request.run), &traced, nullptr);
  synchronise_device();
  traced.finished = trace_time();
  return traced;
}

}  // namespace

KgBlock trace_block(const BlockRequest& request, std::int64_t warm_calls, trace::CallKind kind) {
  const bool is_on_gpu = request.clock == kg_synchronised_wall_time;
  if (is_on_gpu) touch_device();
  const LineTracer tracer;
  KgBlock block{};
  for (std::int64_t index = -warm_calls; index < request.calls; ++index) {
    trace::Call traced = is_on_gpu ? trace_on_gpu(request) : trace_on_cpu(request);
    if (index < 0) continue;
    traced.kind = kind;
    block.seconds += to_seconds(traced.finished - traced.start) * traced.own_share;
    trace_store().calls.push_back(traced);
  }
  return block;
}

}  // namespace kernel_gate::timer
