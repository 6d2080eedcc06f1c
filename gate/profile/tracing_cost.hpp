#pragma once

#include "gate/profile/call_tree.hpp"

namespace kernel_gate {

/// How many times dearer than expected tracing was.
struct CostFactors {
  double with_ops = 0;
  double lines_only = 0;
};

/// Finds what tracing added to one side's calls. Untraced calls give the cost of tracing lines, and calls
/// with lines alone give what the framework's profiler adds at each place.
class TracingCost {
 public:
  /// `pieces` are those of the call.
  void add(const trace::Call& call, const std::vector<Piece>& pieces);
  /// Calls without tracing, from the same processes and moments.
  void add_untraced(double seconds, std::int64_t calls);
  [[nodiscard]] double untraced_seconds() const { return untraced_seconds_ / untraced_calls_; }

  struct Estimate {
    double factor = 0;  ///< For the expected cost of the place's events, in calls with ops.
    double variance = 0;
  };
  [[nodiscard]] Estimate at(const Place& place, const CostFactors& overall) const;

  /// One figure serves both sides, so that noise in it cannot pass for a difference; and it is bounded, so
  /// that a drifting machine cannot be taken for tracing.
  static CostFactors fit(const std::vector<const TracingCost*>& costs);

 private:
  struct Sum {
    double seconds = 0;
    double squared_seconds = 0;
    double expected_cost = 0;
  };
  struct Calls {
    double count = 0;
    Sum whole;
    std::map<Place, Sum> by_place;
  };

  Calls with_ops_;
  Calls lines_only_;
  double untraced_calls_ = 0;
  double untraced_seconds_ = 0;
};

}  // namespace kernel_gate
