#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace kernel_gate::timer {

/// One kernel's machine code. The counts are of instructions in the code, however often each runs.
struct KernelCode {
  std::string digest;
  std::int32_t instructions = 0;
  std::int32_t float64_instructions = 0;
  std::int32_t tensor_instructions = 0;
  std::int32_t local_bytes = 0;  ///< For each thread: the registers that spill, and its arrays on the stack.
};

/// By symbol, for Volta and later GPUs. What is no such ELF file has no kernels.
std::map<std::string, KernelCode> read_cubin(std::string_view bytes);

}  // namespace kernel_gate::timer
