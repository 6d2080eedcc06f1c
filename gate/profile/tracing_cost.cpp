#include "gate/profile/tracing_cost.hpp"

#include <algorithm>

namespace kernel_gate {
namespace {

constexpr double largest_factor = 4;

}  // namespace

void TracingCost::add(const trace::Call& call, const std::vector<Piece>& pieces) {
  Calls& calls = call.kind == trace::CallKind::lines_only ? lines_only_ : with_ops_;
  ++calls.count;
  std::map<Place, double> seconds;
  for (const Piece& piece : pieces) {
    seconds[piece.ran_at] += piece.seconds * call.own_share;
    for (Sum* sum : {&calls.whole, &calls.by_place[piece.ran_at]}) {
      sum->seconds += piece.seconds * call.own_share;
      sum->expected_cost += piece.tracing_seconds;
    }
  }
  for (const auto& [place, time] : seconds) calls.by_place[place].squared_seconds += time * time;
}

void TracingCost::add_untraced(double seconds, std::int64_t calls) {
  untraced_seconds_ += seconds;
  untraced_calls_ += static_cast<double>(calls);
}

TracingCost::Estimate TracingCost::at(const Place& place, const CostFactors& overall) const {
  const auto heavy = with_ops_.by_place.find(place);
  const auto light = lines_only_.by_place.find(place);
  if (heavy == with_ops_.by_place.end() || light == lines_only_.by_place.end() ||
      heavy->second.expected_cost <= 0)
    return {overall.with_ops};
  const double count = lines_only_.count;
  const auto& [seconds, squared_seconds, expected_cost] = light->second;
  const double own_seconds = std::max(0.0, seconds - overall.lines_only * expected_cost) / count;
  const double expected = heavy->second.expected_cost / with_ops_.count;
  // Beside a long op, the difference is only noise, which the bounds keep small.
  const double most = 2 * overall.with_ops;
  const double variance = std::max(0.0, squared_seconds - seconds * seconds / count) / (count * count);
  return {std::clamp((heavy->second.seconds / with_ops_.count - own_seconds) / expected, 0.0, most),
          std::min(variance / (expected * expected), most * most / 4)};
}

CostFactors TracingCost::fit(const std::vector<const TracingCost*>& costs) {
  const auto factor_of = [&](Calls TracingCost::*kind) {
    double excess = 0;
    double expected = 0;
    for (const TracingCost* cost : costs) {
      const Calls& calls = cost->*kind;
      if (calls.count == 0) continue;
      excess += calls.whole.seconds / calls.count - cost->untraced_seconds();
      expected += calls.whole.expected_cost / calls.count;
    }
    return expected > 0 ? std::clamp(excess / expected, 0.0, largest_factor) : 0;
  };
  return {factor_of(&TracingCost::with_ops_), factor_of(&TracingCost::lines_only_)};
}

}  // namespace kernel_gate
