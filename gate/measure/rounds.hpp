#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "gate/result/sides.hpp"
#include "gate/worker/block_timer.hpp"

// What the rounds of one pair of processes show, besides their means.
namespace kernel_gate {

/// One block on each side.
struct Round {
  Sides<Block> blocks;
  std::int64_t calls = 0;
  Sides<double> call_after_move;  ///< Its seconds do not count, but it can show a stall.

  [[nodiscard]] double per_call(Side side) const { return blocks[side].seconds / static_cast<double>(calls); }
  [[nodiscard]] double elapsed() const { return std::max(blocks.base.elapsed, blocks.head.elapsed); }
  [[nodiscard]] double log_ratio() const {
    return std::log((blocks.head.seconds + 1e-12) / (blocks.base.seconds + 1e-12));
  }
};

/// The part of a side's time that went into calls of over three times its median.
double share_of_stalls(std::span<const Round> rounds, Side side);

/// A side can be slow at a steady level for its first calls, which warm-up takes for stability.
/// That shows as an unbroken run of opening rounds whose ratio is far from the closing rounds'.
std::size_t count_slow_start(std::span<const Round> rounds);

/// What the calls that stand out add to the logarithm of the ratio.
double change_by_uneven_calls(std::span<const Round> rounds);

/// The same rounds by the host's clock; empty if they lack its readings.
std::vector<Round> on_host(std::span<const Round> rounds);

/// Whether a pair of only `short_rounds` would usually misjudge this long run by more than `band`, because of
/// rare stalls or a cost that changes with use. 1 if head is slower than it would seem, -1 if faster, else 0.
int find_hidden_change(std::span<const Round> rounds, std::size_t short_rounds, double band);

}  // namespace kernel_gate
