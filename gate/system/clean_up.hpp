#pragma once

#include <functional>

#include "gate/system/descriptor.hpp"

// Slow clean-up runs in a forked process, so that the verdict does not wait for it and Ctrl-C need not.
namespace kernel_gate {

/// Runs `work` in a process that holds `lock` and outlasts the gate, or here if there can be no such process.
void start_clean_up(const std::function<void()>& work, const Descriptor& lock);

/// Waits for all that was started. After Ctrl-C it waits one more second at most, and then throws
/// Interrupted and lets the work finish alone.
void wait_for_clean_up();

}  // namespace kernel_gate
