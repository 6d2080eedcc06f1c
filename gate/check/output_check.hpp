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

/// Observes a side in a fresh process, with the first observation's seed. See `observe` for the values.
using ObserveAgain = std::function<Observation(Side, const Values*)>;

/// Before a difference counts, it must outlast three innocent explanations: that base does not repeat itself,
/// that the sides drew different inputs, and that the output is very sensitive to rounding.
OutputCheck check_outputs(const Sides<Observation>& first, const Tolerance& tolerance,
                          const ObserveAgain& observe_again);

}  // namespace kernel_gate
