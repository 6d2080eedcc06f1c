#include "runtime/timer/cupti_collector.hpp"

#include <array>
#include <mutex>
#include <set>

#include "runtime/timer/cupti_library.hpp"

namespace kernel_gate::timer {
namespace {

// CUPTI_ACTIVITY_KIND_KERNEL would serialise the kernels.
constexpr std::array timed_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                 CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

struct Collector {
  bool tracing = false;
  std::mutex mutex;
  Intervals intervals;
  std::set<std::uint32_t> streams;
  bool has_seen_graph = false;
} collector;

template <typename Record>
bool add_interval(const CUpti_Activity* activity) {
  const auto* record = reinterpret_cast<const Record*>(activity);
  if (record->start == 0 || record->end < record->start) return false;
  const std::scoped_lock lock(collector.mutex);
  collector.intervals.emplace_back(record->start, record->end);
  collector.streams.insert(record->streamId);
  collector.has_seen_graph = collector.has_seen_graph || record->graphId != 0;
  return true;
}

// These are CUDA 12.0's layouts. Later ones keep the times in the same place.
bool collect_record(const CUpti_Activity* activity) {
  if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    return add_interval<CUpti_ActivityKernel9>(activity);
  if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) return add_interval<CUpti_ActivityMemcpy5>(activity);
  if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) return add_interval<CUpti_ActivityMemcpyPtoP4>(activity);
  return activity->kind != CUPTI_ACTIVITY_KIND_MEMSET || add_interval<CUpti_ActivityMemset4>(activity);
}

void CUPTIAPI ignore_callback(void* /*data*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                              const void* /*details*/) {}

}  // namespace

void open_cupti(std::string_view folders) {
  load_cupti(folders);
  subscribe(ignore_callback);
  receive_activity(collect_record);
}

void set_tracing(bool on) {
  if (collector.tracing == on) return;
  for (const CUpti_ActivityKind kind : timed_kinds)
    call_cupti(on ? "cuptiActivityEnable" : "cuptiActivityDisable", kind);
  collector.tracing = on;
}

bool has_used_one_stream() {
  const std::scoped_lock lock(collector.mutex);
  return collector.streams.size() == 1 && !collector.has_seen_graph;
}

Intervals take_activity() {
  if (!flush_activity())
    throw std::runtime_error("CUPTI lost activity records; set `device_timer: cuda_events`");
  const std::scoped_lock lock(collector.mutex);
  return std::exchange(collector.intervals, {});
}

}  // namespace kernel_gate::timer
