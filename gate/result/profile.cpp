#include "gate/result/profile.hpp"

#include <algorithm>

namespace kernel_gate {

double Profile::whole_seconds() const {
  return std::max(seconds, device ? device->busy_seconds : 0);
}

double Profile::idle_seconds() const {
  return device ? whole_seconds() - device->busy_seconds : 0;
}

double Profile::unaccounted_seconds() const {
  double left = whole_seconds() - idle_seconds();
  for (const ProfiledOp& entry : ops) left -= entry.op.seconds;
  return left;
}

double Profile::gain_from(const Op& op, double factor) const {
  return std::min(1.0, op.seconds / whole_seconds()) * (1 - 1 / factor);
}

std::optional<double> ProfileRun::cost_of(const Profile& profile) const {
  if (!price_an_hour || !profile.problem.empty() || profile.configuration.is_of_suite()) return std::nullopt;
  return cost_of_a_million(profile.seconds, profile.configuration.batch_size, *price_an_hour);
}

}  // namespace kernel_gate
