#pragma once

#include <algorithm>

namespace kernel_gate::timer {

/// What one of a GPU's multiprocessors can hold.
struct Multiprocessor {
  int threads = 0;
  int blocks = 0;
  int registers = 0;
  int shared_bytes = 0;
  int reserved_bytes_a_block = 0;
};

/// The share of its warps that blocks of a kernel can fill. `registers` are a thread's.
inline double occupancy_of(const Multiprocessor& room, int threads, int registers, int shared_bytes) {
  constexpr int warp = 32;
  constexpr int schedulers = 4;  // Each has a quarter of the registers, and a warp stays with one.
  constexpr int register_step = 256;
  constexpr int shared_step = 128;
  const auto rounded_up = [](int amount, int step) { return std::max(1, (amount + step - 1) / step) * step; };
  const int warps = rounded_up(threads, warp) / warp;
  const int blocks = std::min(
      {room.blocks, room.threads / warp / warps,
       room.registers / schedulers / rounded_up(registers * warp, register_step) * schedulers / warps,
       room.shared_bytes / rounded_up(shared_bytes + room.reserved_bytes_a_block, shared_step)});
  return static_cast<double>(blocks * warps * warp) / std::max(1, room.threads);
}

}  // namespace kernel_gate::timer
