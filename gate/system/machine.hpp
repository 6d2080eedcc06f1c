#pragma once

#include "gate/result/report.hpp"

namespace kernel_gate {

/// Everything but the GPU, which only a worker can ask about.
Machine describe_machine();

/// The machine's, or its container's limit.
std::int64_t usable_memory_bytes();

/// Whether NVIDIA's driver shows a GPU, usable or not, that CUDA_VISIBLE_DEVICES does not hide.
bool has_nvidia_device();

/// Whether threads can be pinned and the kernel reports run-queue waits, without which only wall time can be
/// measured.
bool own_time_is_measurable();

}  // namespace kernel_gate
