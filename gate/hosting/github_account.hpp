#pragma once

#include "gate/hosting/host.hpp"
#include "gate/publish/github/api.hpp"

// The GitHub token that a person, or a token of the server's, has connected. All throw UsageError with the
// fix, or BackendError.
namespace kernel_gate::hosting {

/// Checks it, and stores it encrypted. Gives its login.
std::string connect_github(const Host& host, store::Id owner, const std::string& github_token);

std::string github_token_of(const Host& host, store::Id owner);
github::Api github_api(const Host& host, store::Id owner, const std::string& repository);

/// "owner/name", from that or from the repository's URL.
std::string read_repository_name(const Host& host, const std::string& typed);

}  // namespace kernel_gate::hosting
