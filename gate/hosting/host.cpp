#include "gate/hosting/host.hpp"

#include "gate/result/usage_error.hpp"

namespace kernel_gate::hosting {

void Host::require_jobs() const {
  if (!obstacle.empty()) throw UsageError("This server runs no jobs. " + obstacle);
}

std::string Host::github_api_url() const {
  return github_url == "https://github.com" ? "https://api.github.com" : github_url + "/api/v3";
}

}  // namespace kernel_gate::hosting
