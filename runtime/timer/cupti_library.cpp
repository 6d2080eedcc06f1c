#include "runtime/timer/cupti_library.hpp"

#include <array>
#include <atomic>
#include <memory>

#include "gate/system/text.hpp"

namespace kernel_gate::timer {
namespace {

struct Buffer {
  alignas(8) std::array<std::uint8_t, std::size_t{256} * 1024> bytes;
};

void* library = nullptr;
bool (*read_record)(const CUpti_Activity*) = nullptr;
std::atomic<std::size_t> lost_records = 0;

void CUPTIAPI lend_buffer(std::uint8_t** bytes, std::size_t* size, std::size_t* most_records) {
  *bytes = std::make_unique_for_overwrite<Buffer>().release()->bytes.data();
  *size = sizeof(Buffer);
  *most_records = 0;
}

void CUPTIAPI read_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* bytes, std::size_t /*size*/,
                          std::size_t filled) {
  const std::unique_ptr<Buffer> buffer(reinterpret_cast<Buffer*>(bytes));
  static auto* const next_record =
      find_function<decltype(cuptiActivityGetNextRecord)>(library, "cuptiActivityGetNextRecord");
  std::size_t lost = 0;
  try_function(library, "cuptiActivityGetNumDroppedRecords", context, stream, &lost);
  CUpti_Activity* activity = nullptr;
  CUptiResult status = CUPTI_SUCCESS;
  while (filled > 0 && (status = next_record(bytes, filled, &activity)) == CUPTI_SUCCESS)
    lost += read_record(activity) ? 0 : 1;
  if (status == CUPTI_ERROR_INVALID_KIND) ++lost;  // An incomplete record, which hides all that follow it.
  lost_records += lost;
}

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

void load_cupti(std::string_view folders) {
  if (library == nullptr) library = find_library(folders);
}

void* cupti_library() {
  if (library == nullptr) throw std::runtime_error("CUPTI is not open");
  return library;
}

void require_cupti_success(int result, const char* name) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "unknown error";
  try_function(library, "cuptiGetResultString", result, &text);
  throw std::runtime_error(std::string(name) + " failed with " + text);
}

CUpti_SubscriberHandle subscribe(CUpti_CallbackFunc callback) {
  static CUpti_SubscriberHandle subscriber = nullptr;
  if (subscriber == nullptr) call_cupti("cuptiSubscribe", &subscriber, callback, static_cast<void*>(nullptr));
  return subscriber;
}

void receive_activity(bool (*read)(const CUpti_Activity*)) {
  read_record = read;
  call_cupti("cuptiActivityRegisterCallbacks", lend_buffer, read_buffer);
}

bool flush_activity() {
  call_cupti("cuptiActivityFlushAll", std::uint32_t{CUPTI_ACTIVITY_FLAG_FLUSH_FORCED});
  return lost_records.exchange(0) == 0;
}

}  // namespace kernel_gate::timer
