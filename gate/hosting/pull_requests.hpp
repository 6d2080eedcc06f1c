#pragma once

#include "gate/hosting/host.hpp"

// Each is opened with the GitHub connection of whoever asks for it, and only once. All throw UsageError with
// the fix, or BackendError.
namespace kernel_gate::hosting {

/// With the job's winner. Gives its URL.
std::string propose_winner(const Host& host, const store::Token& author, const store::Workload& workload,
                           const store::HostedJob& job);

/// With the workflow, and a configuration if the repository has none. Gives its URL. The workflow uploads to
/// `own_url`.
std::string propose_gate(const Host& host, const store::Token& author, const store::Workload& workload,
                         const std::string& own_url);

/// Makes it the repository's secret KERNEL_GATE_TOKEN. False if there is one already, or GitHub does not
/// allow it.
bool store_upload_token(const Host& host, const store::Token& author, const std::string& repository,
                        const std::string& token);

}  // namespace kernel_gate::hosting
