#include "gate/worker/timer/cupti_collector.hpp"

#include <stdexcept>

#ifdef KERNEL_GATE_HAS_CUPTI

#include <cupti.h>

#include <array>
#include <memory>
#include <mutex>

#include "gate/system/shared_library.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::timer {
namespace {

// CUPTI_ACTIVITY_KIND_KERNEL would serialise the kernels.
constexpr std::array traced_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

struct Buffer {
  alignas(8) std::array<std::uint8_t, std::size_t{256} * 1024> bytes;
};

/// CUPTI calls back from threads of its own.
struct Collector {
  void* library = nullptr;
  bool tracing = false;
  std::mutex mutex;
  Intervals intervals;
  std::size_t lost_records = 0;
} collector;

template <typename... Arguments>
void call_cupti(const char* name, Arguments... arguments) {
  if (collector.library == nullptr) throw std::runtime_error("CUPTI is not open");
  const int result = try_function(collector.library, name, arguments...);
  if (result == CUPTI_SUCCESS) return;
  const char* text = "unknown error";
  try_function(collector.library, "cuptiGetResultString", result, &text);
  throw std::runtime_error(std::string(name) + " failed with " + text);
}

template <typename Record>
void add_interval(const CUpti_Activity* activity) {
  const auto* record = reinterpret_cast<const Record*>(activity);
  if (record->start == 0 || record->end < record->start) {
    ++collector.lost_records;
  } else {
    collector.intervals.emplace_back(record->start, record->end);
  }
}

// These are CUDA 12.0's layouts. Later ones keep the times in the same place.
void add_record(const CUpti_Activity* activity) {
  if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) add_interval<CUpti_ActivityKernel9>(activity);
  if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) add_interval<CUpti_ActivityMemcpy5>(activity);
  if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) add_interval<CUpti_ActivityMemcpyPtoP4>(activity);
  if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) add_interval<CUpti_ActivityMemset4>(activity);
}

void CUPTIAPI lend_buffer(std::uint8_t** bytes, std::size_t* size, std::size_t* most_records) {
  *bytes = std::make_unique_for_overwrite<Buffer>().release()->bytes.data();
  *size = sizeof(Buffer);
  *most_records = 0;
}

void CUPTIAPI read_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* bytes, std::size_t /*size*/,
                          std::size_t filled) {
  const std::unique_ptr<Buffer> buffer(reinterpret_cast<Buffer*>(bytes));
  static auto* const next_record =
      find_function<decltype(cuptiActivityGetNextRecord)>(collector.library, "cuptiActivityGetNextRecord");
  std::size_t dropped = 0;
  try_function(collector.library, "cuptiActivityGetNumDroppedRecords", context, stream, &dropped);
  const std::scoped_lock lock(collector.mutex);
  collector.lost_records += dropped;
  for (CUpti_Activity* activity = nullptr; next_record(bytes, filled, &activity) == CUPTI_SUCCESS;)
    add_record(activity);
}

void CUPTIAPI ignore_callback(void* /*data*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                              const void* /*details*/) {}

void* find_library(std::string_view folders) {
  constexpr std::array names{"libcupti.so.13", "libcupti.so.12"};
  for (const char* name : names) {
    if (void* loaded = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) return loaded;
  }
  std::vector<std::string> places = split(folders, ':');
  places.insert(places.end(), {"", "/usr/local/cuda/lib64", "/usr/local/cuda/extras/CUPTI/lib64"});
  for (const std::string& place : places) {
    for (const char* name : names) {
      if (void* opened = dlopen((place.empty() ? name : place + "/" + name).c_str(), RTLD_NOW)) return opened;
    }
  }
  throw std::runtime_error(
      "libcupti was not found; install nvidia-cuda-cupti (CUDA 13) or nvidia-cuda-cupti-cu12");
}

}  // namespace

void open_cupti(std::string_view folders) {
  if (collector.library != nullptr) return;
  collector.library = find_library(folders);
  try {
    CUpti_SubscriberHandle subscriber = nullptr;
    call_cupti("cuptiSubscribe", &subscriber, CUpti_CallbackFunc{ignore_callback},
               static_cast<void*>(nullptr));
    call_cupti("cuptiActivityRegisterCallbacks", lend_buffer, read_buffer);
  } catch (const std::runtime_error&) {
    collector.library = nullptr;
    throw;
  }
}

void set_tracing(bool on) {
  if (collector.tracing == on) return;
  for (const CUpti_ActivityKind kind : traced_kinds)
    call_cupti(on ? "cuptiActivityEnable" : "cuptiActivityDisable", kind);
  collector.tracing = on;
}

Intervals take_activity() {
  call_cupti("cuptiActivityFlushAll", std::uint32_t{CUPTI_ACTIVITY_FLAG_FLUSH_FORCED});
  const std::scoped_lock lock(collector.mutex);
  if (std::exchange(collector.lost_records, 0) > 0)
    throw std::runtime_error("CUPTI lost activity records; set `device_timer: cuda_events`");
  return std::exchange(collector.intervals, {});
}

}  // namespace kernel_gate::timer

#else

namespace kernel_gate::timer {

void open_cupti(std::string_view /*folders*/) {
  throw std::runtime_error("this kernel-gate was built without CUPTI's headers");
}

void set_tracing(bool on) {
  if (on) open_cupti("");
}

Intervals take_activity() {
  throw std::runtime_error("CUPTI is not open");
}

}  // namespace kernel_gate::timer

#endif
