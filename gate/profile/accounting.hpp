#pragma once

#include "gate/profile/sites.hpp"
#include "gate/profile/undoing.hpp"
#include "gate/result/kernel.hpp"

namespace kernel_gate {

/// What the profiles of a slower row have to explain.
struct Slowdown {
  MetricName metric = MetricName::time;
  double added_seconds = 0;  ///< As it was judged.
  double speed_factor = 1;   ///< Brings the profiles' times to the scale of that.
  std::optional<Peaks> peaks;
  std::vector<KernelChange> kernels;
  bool is_all_in_edits = false;  ///< Whether nothing else differs between the sides.
  TryUndoing try_undoing;        ///< Empty if trials could tell nothing.
};

/// Fills in the explanation's ops and causes, which add no more than the slowdown.
void account_for(const Slowdown& slowdown, Sides<Breakdown> breakdowns, Edits& edits,
                 Explanation& explanation);

}  // namespace kernel_gate
