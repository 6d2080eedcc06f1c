#pragma once

#include <optional>
#include <vector>

#include "gate/result/measurements.hpp"

namespace kernel_gate::audit {

/// Seconds that the gate's clock saw in some consecutive calls.
struct Excess {
  double seconds = 0;
  std::int64_t calls = 1;
};

/// For each call, without the tenth at either end, which a busy machine makes.
double usual_excess(std::vector<Excess> rounds);

/// The candidate's device time, from how much each side's call lengthens a queue. That includes a gap before
/// each launch, which the reference's side shows.
double without_launch_gaps(const Sides<double>& queued, const Sides<double>& claimed);

/// Holds one metric's claimed speed-up against the gate's own clock.
class SpeedCheck {
 public:
  /// `seen` is the candidate's time for a call by that clock, on the scale of the reference's claim.
  void add_pair(const Sides<double>& claimed, double seen);

  /// Where the claim is credibly more than 5% too good, it gives the candidate's samples the gate's time, and
  /// warns. That can be honest: device time leaves out the GPU's waits for the host. Empty if no gain is
  /// claimed.
  std::optional<AuditCheck> settle(Readings& metric) const;

 private:
  std::vector<double> speedups_;
  std::vector<double> shares_;  ///< What was seen, over what was claimed.
};

}  // namespace kernel_gate::audit
