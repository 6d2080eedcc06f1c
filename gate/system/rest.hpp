#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace kernel_gate {

/// Sleeps. False if it was stopped.
inline bool rest(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  return !std::condition_variable_any().wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

}  // namespace kernel_gate
