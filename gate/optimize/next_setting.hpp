#pragma once

#include <optional>

#include "gate/optimize/parameters.hpp"

namespace kernel_gate::optimize {

struct Trial {
  Setting setting;
  std::optional<double> speedup;  ///< Empty if it was rejected.
};

enum class Step { explore, refine };

/// An untried setting, if there is one: the furthest from all trials, or the most promising of those nearest
/// to the best. Neighbours in a list of values count as alike. The file's own setting is among the trials.
std::optional<Setting> next_setting(const std::vector<Parameter>& parameters,
                                    const std::vector<Trial>& trials, Step step);

}  // namespace kernel_gate::optimize
