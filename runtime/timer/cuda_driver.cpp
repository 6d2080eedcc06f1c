#include "runtime/timer/cuda_driver.hpp"

#include <array>

#include "gate/system/shared_library.hpp"

namespace kernel_gate::timer {
namespace {

using DevicePointer = unsigned long long;
constexpr void* default_stream = nullptr;

/// Values of CUdevice_attribute.
enum class DeviceAttribute {
  l2_bytes = 38,
  threads_a_multiprocessor = 39,
  shared_bytes_a_multiprocessor = 81,
  registers_a_multiprocessor = 82,
  blocks_a_multiprocessor = 106,
  reserved_shared_bytes_a_block = 111,
};

void* driver() {
  static void* const library = open_library("libcuda.so.1");
  return library;
}

void require_success(int result, const char* name) {
  if (result == 0) return;
  const char* text = "unknown error";
  try_function(driver(), "cuGetErrorString", result, &text);
  throw std::runtime_error(std::string("CUDA error in ") + name + ": " +
                           (text != nullptr ? text : "unknown error"));
}

template <typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  require_success(try_function(driver(), name, arguments...), name);
}

int read_attribute(DeviceAttribute attribute) {
  int value = 0;
  call_driver("cuDeviceGetAttribute", &value, attribute, current_device());
  return value;
}

struct FlushBuffer {
  DevicePointer address = 0;
  std::size_t bytes = 0;
};

const FlushBuffer& flush_buffer() {
  static const FlushBuffer buffer = [] {
    FlushBuffer made{.bytes = 2 * static_cast<std::size_t>(read_attribute(DeviceAttribute::l2_bytes))};
    call_driver("cuMemAlloc_v2", &made.address, made.bytes);
    return made;
  }();
  return buffer;
}

void zero_flush_buffer(std::size_t bytes) {
  call_driver("cuMemsetD32Async", flush_buffer().address, 0U, bytes / 4, default_stream);
}

const std::array<void*, 2>& events() {
  static const auto pair = [] {
    std::array<void*, 2> made{};
    for (void*& event : made) call_driver("cuEventCreate", &event, 0U);
    return made;
  }();
  return pair;
}

void synchronise_context() {
  // Looked up once, because it runs inside timed calls.
  static auto* const synchronise = find_function<int()>(driver(), "cuCtxSynchronize");
  require_success(synchronise(), "cuCtxSynchronize");
}

/// Leaves a GPU alone that the process has not used, since a context there would take memory.
void synchronise_if_used(int device) {
  static auto* const get_state =
      find_function<int(int, unsigned*, int*)>(driver(), "cuDevicePrimaryCtxGetState");
  unsigned flags = 0;
  int is_active = 0;
  if (get_state(device, &flags, &is_active) != 0 || is_active == 0) return;
  void* context = nullptr;
  call_driver("cuDevicePrimaryCtxRetain", &context, device);
  call_driver("cuCtxPushCurrent_v2", context);
  synchronise_context();
  call_driver("cuCtxPopCurrent_v2", &context);
  call_driver("cuDevicePrimaryCtxRelease_v2", device);
}

int count_devices() {
  int count = 0;
  call_driver("cuDeviceGetCount", &count);
  return count;
}

}  // namespace

int current_device() {
  int device = 0;
  call_driver("cuCtxGetDevice", &device);
  return device;
}

void* current_context() {
  void* context = nullptr;
  call_driver("cuCtxGetCurrent", &context);
  return context;
}

void synchronise_device() {
  synchronise_context();
  static const int devices = count_devices();
  if (devices == 1) return;
  static auto* const get_device = find_function<int(int*)>(driver(), "cuCtxGetDevice");
  int current = 0;
  require_success(get_device(&current), "cuCtxGetDevice");
  for (int device = 0; device < devices; ++device) {
    if (device != current) synchronise_if_used(device);
  }
}

void flush_l2() {
  zero_flush_buffer(flush_buffer().bytes);
}

void touch_device() {
  zero_flush_buffer(4);
}

std::string device_bus_id() {
  std::array<char, 32> id{};
  call_driver("cuDeviceGetPCIBusId", id.data(), static_cast<int>(id.size()), current_device());
  return id.data();
}

Multiprocessor describe_multiprocessor() {
  return {read_attribute(DeviceAttribute::threads_a_multiprocessor),
          read_attribute(DeviceAttribute::blocks_a_multiprocessor),
          read_attribute(DeviceAttribute::registers_a_multiprocessor),
          read_attribute(DeviceAttribute::shared_bytes_a_multiprocessor),
          read_attribute(DeviceAttribute::reserved_shared_bytes_a_block)};
}

void record_start_event() {
  call_driver("cuEventRecord", events()[0], default_stream);
}

void record_end_event() {
  call_driver("cuEventRecord", events()[1], default_stream);
}

double seconds_between_events() {
  float milliseconds = 0;
  call_driver("cuEventElapsedTime", &milliseconds, events()[0], events()[1]);
  return milliseconds * 1e-3;
}

}  // namespace kernel_gate::timer
