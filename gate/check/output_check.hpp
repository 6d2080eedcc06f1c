#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gate/check/observation.hpp"
#include "gate/check/value_comparison.hpp"

namespace kernel_gate {

struct OutputCheck {
  Outputs outputs = Outputs::match;
  std::string cause;  ///< Why they differ, or cannot be checked though there are some.
  std::vector<std::string> notes;
};

/// Observes a side in a fresh process, always with the same seed. Both sides may be asked at once.
using ObserveAgain = std::function<Observation(Side, const Scene&, const Treatment&)>;

/// Whether they agree without any leeway from base, which takes no further run to tell.
bool match_plainly(const Sides<Observation>& sides, const Tolerance& tolerance);

/// For a first call. Before a difference counts, it must outlast three innocent explanations: that the sides
/// drew different inputs, that base does not repeat itself, and that base's own rounding error is as large.
OutputCheck check_outputs(const Sides<Observation>& first, const Tolerance& tolerance,
                          const ObserveAgain& observe_again);

/// The same for a later call, which did not match plainly when it was seen.
OutputCheck check_later_call(const Scene& scene, const Tolerance& tolerance,
                             const ObserveAgain& observe_again);

}  // namespace kernel_gate
