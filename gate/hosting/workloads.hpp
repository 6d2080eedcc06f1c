#pragma once

#include "gate/hosting/host.hpp"

// Adding workloads, and keeping the linked ones up to date. All throw UsageError with the fix, BackendError
// or OverQuota.
namespace kernel_gate::hosting {

inline constexpr std::size_t largest_upload_bytes = std::size_t{100} << 20U;
inline constexpr const char* upload_is_too_large =
    "The file is larger than the limit of 100 MiB. Choose a smaller one.";

store::Workload upload_workload(const Host& host, store::Id team, const std::string& name,
                                std::string_view content);

struct Link {
  std::string repository;
  std::optional<std::string> branch;  ///< Else the default one.
  std::string path;
};

struct Listing {
  std::string branch;
  std::vector<std::string> paths;  ///< That may be workloads, the likeliest first.
};

/// Those whose paths contain the link's.
Listing list_remote_files(const Host& host, store::Id viewer, const Link& link);

/// `own_url` is where GitHub reaches this server.
store::Workload link_workload(const Host& host, const store::Token& linker, const Link& link,
                              const std::string& own_url);

/// Moves it to the branch's latest commit. If that cannot be read, it stays, and its `problem` says why.
void follow_branch(const Host& host, const store::Workload& workload);

/// The same with this token's credential, which it uses from then on. It also adds a missing webhook.
void relink_workload(const Host& host, store::Workload workload, store::Id linker,
                     const std::string& own_url);

/// Whether GitHub sent this body to the workload's webhook.
bool is_signed(const Host& host, const std::string& workload, std::string_view body,
               const std::string& signature);

/// With its jobs, and its webhook if GitHub lets it.
void remove_workload(const Host& host, const store::Workload& workload);

}  // namespace kernel_gate::hosting
