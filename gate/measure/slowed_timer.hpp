#pragma once

#include <cmath>

#include "gate/worker/block_timer.hpp"

namespace kernel_gate {

/// Makes a side slower by a known fraction: each block makes that many more calls than it is charged for.
/// What whole calls cannot make up is added in proportion, or rounding would pass for noise.
class SlowedTimer final : public BlockTimer {
 public:
  SlowedTimer(BlockTimer& timer, double slowdown) : timer_(timer), slowdown_(slowdown) {}

  Block time_block(Clock clock, std::int64_t calls) override {
    const double wanted = static_cast<double>(calls) * (1 + slowdown_);
    const double made = std::round(wanted);
    Block block = timer_.time_block(clock, static_cast<std::int64_t>(made));
    block.seconds *= wanted / made;
    block.wall_seconds *= wanted / made;
    return block;
  }

  double move_memory() override { return timer_.move_memory(); }
  void called_once() override { timer_.called_once(); }
  void warmed_up() override { timer_.warmed_up(); }

 private:
  BlockTimer& timer_;
  double slowdown_;
};

}  // namespace kernel_gate
