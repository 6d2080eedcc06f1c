#pragma once

#include <map>
#include <string>

#include "gate/check/observation.hpp"
#include "gate/check/value_comparison.hpp"

namespace kernel_gate {

/// Both by an output's path.
using Differences = std::map<std::string, std::string>;
using Leeways = std::map<std::string, Leeway>;

/// The result's, and those of what either call wrote to.
std::set<std::string> output_paths(const Observation& base, const Observation& head);

/// `head` has base's names. State that it lacks is left out: a module may fuse or drop some.
Differences compare_outputs(const Observation& base, const Observation& head, const Tolerance& tolerance,
                            const Leeways& leeways = {});

/// The same for some of the outputs.
Differences compare_at(const std::set<std::string>& paths, const Observation& base, const Observation& head,
                       const Tolerance& tolerance, const Leeways& leeways);

/// Whether `compare_outputs` would find nothing. It stops at the first difference.
bool outputs_agree(const Observation& base, const Observation& head, const Tolerance& tolerance);

/// The first, and how many more there are.
std::string summarise(const Differences& differences);

}  // namespace kernel_gate
