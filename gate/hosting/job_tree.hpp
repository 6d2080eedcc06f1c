#pragma once

#include "gate/hosting/host.hpp"
#include "gate/system/process.hpp"

namespace kernel_gate::hosting {

/// Runs a command while the job is watched. Calls `look` now and then, and throws if the command fails.
using RunStep = std::function<void(const Command& command, const std::function<void()>& look)>;

/// This server's environment without its secrets, for the programs of the job in `folder`. Caches and state
/// are the job's own, so nothing passes from one team to another.
Environment environment_of_job(const std::filesystem::path& folder);

/// Makes a git repository of the workload's files below `folder`, and gives its root. The gate trusts a
/// repository to choose its interpreter, its runners and further downloads, so nothing that could is left in
/// it. Throws UsageError.
std::filesystem::path lay_out_job(const Host& host, const store::Workload& workload,
                                  const std::string& commit, const std::filesystem::path& folder,
                                  const RunStep& run);

}  // namespace kernel_gate::hosting
