#pragma once

#include "gate/plan/request.hpp"

namespace kernel_gate {

/// Those that the request names. `definer` is the configuration that defines names, and `whose` how a message
/// calls it. Throws UsageError for a name that it lacks.
std::vector<Runner> choose_runners(const Request& request, const Config& definer,
                                   std::string_view whose = "the configuration");

/// Here, for the little that needs Python although the workloads run on a runner.
Located choose_own_python(const Request& request, const Config& config, const fs::path& repository);

}  // namespace kernel_gate
