#pragma once

#include "gate/profile/sites.hpp"

namespace kernel_gate {

/// Those whose peak the roofline needs.
std::set<std::string> arithmetic_dtypes(const Breakdown& breakdown);

/// The least time for this work's arithmetic, and for its traffic. Small tensors get their cache's bandwidth.
double arithmetic_seconds(const Work& work, const Peaks& peaks);
double traffic_seconds(const Work& work, const Peaks& peaks);

std::optional<Roof> roof_of(const Site& site, const Peaks& peaks, bool is_on_gpu);

/// Fills in the ops' roofs.
void place_under_roofline(Breakdown& breakdown, const Peaks& peaks);

}  // namespace kernel_gate
