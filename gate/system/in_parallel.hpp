#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "gate/system/affinity.hpp"

namespace kernel_gate {

/// Runs `action(index)` for each index below `count`, on the cores that the calling thread may use.
template <typename Action>
void in_parallel(std::size_t count, const Action& action) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) action(index);
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t threads = std::min(count, allowed_cores().size()); threads > 1; --threads)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace kernel_gate
