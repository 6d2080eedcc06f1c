#pragma once

#include <sys/types.h>

#include <vector>

namespace kernel_gate {

using Cores = std::vector<int>;

/// Where a thread may run; 0 is the calling thread.
Cores allowed_cores(pid_t thread = 0);

/// Up to `count` allowed cores: first the one that the scheduler found free for the caller, and no two
/// hardware threads of one core while there is a choice, counting those that are `taken`.
Cores choose_cores(std::size_t count, const Cores& taken = {});

/// Of the allowed ones; at least 1.
int count_physical_cores();

/// False if the thread is not confined to `cores` afterwards.
bool pin_thread(pid_t thread, const Cores& cores);

/// Confines all threads of a process and of its descendants. False if the main thread is not confined.
bool pin_process_tree(pid_t process, const Cores& cores);

}  // namespace kernel_gate
