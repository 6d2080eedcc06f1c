#pragma once

#include <stop_token>

#include "gate/hosting/host.hpp"

namespace kernel_gate::hosting {

/// Runs a claimed job in `folder`, by starting `profile` or `optimize` with the sandbox, and stores how it
/// ended. If it is stopped, the job goes back into the queue.
void run_job(const Host& host, const Site& site, const store::HostedJob& job,
             const std::filesystem::path& folder, const std::stop_token& stop);

}  // namespace kernel_gate::hosting
