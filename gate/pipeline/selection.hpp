#pragma once

#include <string>
#include <vector>

#include "gate/pipeline/plan.hpp"

// Which of a plan's rows this run measures.
namespace kernel_gate {

bool uses_paths(const Config& config);

/// Skips the rows whose `paths` match no changed file. A change to a row's workload file or to one of
/// `config_files` always counts, and so does a pattern that matches nothing, which is warned about.
void skip_untouched(Plan& plan, const Workspace& workspace, const std::vector<std::string>& config_files,
                    Report& report);

/// Keeps one shard's rows, and names the shard in the report. `portable` is the same plan for a machine
/// without a GPU, and alone decides the split.
void keep_shard(Plan& plan, const Plan& portable, const Shard& shard, int gpu_shards, Report& report);

}  // namespace kernel_gate
