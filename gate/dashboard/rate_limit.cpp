#include "gate/dashboard/rate_limit.hpp"

#include <algorithm>

namespace kernel_gate::dashboard {

double RateLimit::take_turn(const std::string& client, double now) {
  constexpr double rounding = 1e-6;
  const std::lock_guard lock(mutex_);
  if (now >= next_sweep_) {
    std::erase_if(rested_at_, [&](const auto& entry) { return entry.second <= now; });
    next_sweep_ = now + minute;
  }
  double& rested_at = rested_at_[client];
  const double with_this_turn = std::max(rested_at, now) + interval_;
  if (const double wait = with_this_turn - now - minute; wait > rounding) return wait;
  rested_at = with_this_turn;
  return 0;
}

}  // namespace kernel_gate::dashboard
