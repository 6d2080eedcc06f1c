#pragma once

#include <map>
#include <mutex>
#include <string>

namespace kernel_gate::dashboard {

/// Lets each client have so many turns a minute, at once or spread out. Any thread may call it.
class RateLimit {
 public:
  explicit RateLimit(double turns_a_minute) : interval_(minute / turns_a_minute) {}

  /// Takes a turn and gives 0, or else the seconds until there is one. `now` is in seconds, and never falls.
  double take_turn(const std::string& client, double now);

 private:
  static constexpr double minute = 60;

  double interval_;
  std::mutex mutex_;
  std::map<std::string, double> rested_at_;  ///< When each client will have all its turns back.
  double next_sweep_ = 0;
};

}  // namespace kernel_gate::dashboard
