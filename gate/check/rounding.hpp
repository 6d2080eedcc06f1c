#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "gate/check/observation.hpp"
#include "gate/check/value_comparison.hpp"

namespace kernel_gate {

/// By an output's path.
using Leeways = std::map<std::string, Leeway>;

/// How far the outputs at `paths` may move by rounding alone, going by how far they move when base's inputs
/// are rounded the other way. `observe_on` runs base on the inputs that it is given.
Leeways measure_rounding(const Observation& base, const std::set<std::string>& paths,
                         const std::function<Observation(const Values&)>& observe_on);

}  // namespace kernel_gate
