// Takes the place of the other cupti_ files in a build without CUPTI's headers.
#include "runtime/timer/cupti_collector.hpp"
#include "runtime/timer/cupti_counters.hpp"
#include "runtime/timer/cupti_kernels.hpp"
#include "runtime/timer/cupti_trace.hpp"

namespace kernel_gate::timer {
namespace {

[[noreturn]] void refuse() {
  throw std::runtime_error("this kernel-gate was built without CUPTI's headers");
}

}  // namespace

void open_cupti(std::string_view /*folders*/) {
  refuse();
}

void set_tracing(bool on) {
  if (on) refuse();
}

Intervals take_activity() {
  refuse();
}

bool has_used_one_stream() {
  return false;
}

void start_device_trace(std::string_view /*folders*/) {
  refuse();
}

void stop_device_trace() {}

void watch_kernels(std::string_view /*folders*/) {
  refuse();
}

std::span<const KgKernel> list_kernels(const BlockRequest& /*request*/) {
  refuse();
}

std::vector<KgCounters> read_counters(std::string_view /*folders*/, const BlockRequest& /*request*/,
                                      std::size_t /*most_kernels*/) {
  refuse();
}

}  // namespace kernel_gate::timer
