#pragma once

#include <set>

#include "gate/check/differences.hpp"

namespace kernel_gate {

/// Learns from further runs of base how far an honest rewrite may move the outputs that differ.
class LeewayFinder {
 public:
  /// The observations are of the same inputs, and must outlive this.
  LeewayFinder(const Sides<Observation>& sides, const Differences& differences, const Tolerance& tolerance);

  /// Base on the same inputs again.
  void add_repeat(const Observation& repeat);
  /// Base on the same inputs in a wider dtype, which shows its own error.
  void add_wider(const Observation& wider);
  /// Base on inputs that were rounded the other way. There are `probes` of these.
  void add_nudged(const Observation& nudged, int probes);

  [[nodiscard]] const Leeways& leeways() const { return leeways_; }
  /// Whether the latest repeat was no further from base than rounding explains.
  [[nodiscard]] bool varies_by_rounding(const std::string& path) const {
    return learnt_.contains(path) && learnt_.at(path).varies_by_rounding;
  }

 private:
  struct Learnt {
    bool varies_by_rounding = false;
    bool knows_error = false;      ///< Whether the wider run can be trusted.
    std::vector<double> movement;  ///< For each element, the root mean square so far.
  };

  /// Calls `visit(base's value, the other's, the scale, the leeway)` for each output that they both have,
  /// on several threads.
  template <typename Visit>
  void for_each_output(const Observation& other, Visit visit);

  const Observation& base_;
  const Tolerance& tolerance_;
  std::map<std::string, double> scales_;
  std::map<std::string, Learnt> learnt_;
  Leeways leeways_;
};

}  // namespace kernel_gate
