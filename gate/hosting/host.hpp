#pragma once

#include "gate/hosting/crypto.hpp"
#include "gate/store/store.hpp"

namespace kernel_gate::hosting {

/// Where jobs can run.
struct Site {
  std::string name;
  std::vector<std::string> flags;  ///< That choose its machines and its interpreter.
  std::optional<double> price_an_hour;
  bool is_remote = false;
};

/// The server's registration with an identity provider.
struct Client {
  std::string id;
  std::string secret;
};

/// What the server's operator chose. No request can change it.
struct Host {
  store::Store& store;
  std::function<void(const std::string&)> log;  ///< For the server's own failures, from any thread.
  std::filesystem::path folder;

  std::vector<Site> sites;       ///< The default first.
  std::filesystem::path python;  ///< On this machine.
  std::string obstacle;          ///< Why it takes no workloads; empty if it does.
  std::vector<std::string> sandbox_flags;
  std::vector<std::string> proposer_flags;

  std::string github_url;
  std::optional<Vault> vault;  ///< Without one, GitHub cannot be connected.
  std::optional<Client> github_client;
  std::string oidc_issuer;
  std::optional<Client> oidc_client;

  /// Throws UsageError with the obstacle.
  void require_jobs() const;
  [[nodiscard]] bool has_provider() const { return github_client || oidc_client; }
  [[nodiscard]] std::string github_api_url() const;
};

/// For a new team.
inline constexpr store::Quota usual_quota{.bytes = 2'000'000'000, .minutes = 600, .jobs = 10};

}  // namespace kernel_gate::hosting
