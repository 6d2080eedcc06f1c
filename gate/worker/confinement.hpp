#pragma once

#include <algorithm>
#include <optional>

#include "gate/worker/forked_worker.hpp"

namespace kernel_gate {

/// Holds the workers on the same cores; a side may have none. The gate joins them: it then never wakes a
/// sleeping core. Workers that take turns on a GPU also get their turn.
class Confinement {
 public:
  Confinement(const Workers& workers, const Configuration& row)
      : workers_(workers), everywhere_(allowed_cores()) {
    const auto takes_turns = [&](Side side) { return workers[side] && workers[side]->shares_gpu(); };
    if (row.device == Device::cuda && std::ranges::any_of(both_sides, takes_turns)) turn_.emplace();
    if (turn_ && turn_->had_to_wait()) (workers.base ? workers.base : workers.head)->await_idle_gpu();
    // The launching thread, and one for the driver's, CUPTI's and autograd's.
    constexpr std::size_t least_cores_for_gpu = 2;
    const auto threads = static_cast<std::size_t>(row.threads);
    move_to(choose_cores(row.device == Device::cuda ? std::max(threads, least_cores_for_gpu) : threads));
  }
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement() { move_to(everywhere_); }

 private:
  void move_to(const Cores& cores) {
    for (const Side side : both_sides) {
      if (workers_[side]) workers_[side]->pin(cores);
    }
    pin_thread(0, cores);
  }

  const Workers& workers_;
  Cores everywhere_;
  std::optional<GpuTurn> turn_;
};

}  // namespace kernel_gate
