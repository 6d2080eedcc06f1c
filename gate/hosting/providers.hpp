#pragma once

#include "gate/hosting/host.hpp"

// Signing in with GitHub or OpenID Connect, by the authorisation code flow with PKCE. All throw UsageError if
// the provider refuses, and BackendError if it is unreachable.
namespace kernel_gate::hosting {

enum class Provider { github, oidc };

/// One visit to a provider. The browser keeps its secret in a cookie, which ties the answer to that browser.
struct Visit {
  Provider provider = Provider::github;
  std::string secret;
  std::string return_url;

  [[nodiscard]] std::string state() const { return digest_of("state " + secret); }
};

struct Identity {
  std::string person;  ///< It never changes, and no two have the same.
  std::string name;
  std::string access_token;
};

/// Where the browser goes. Signing in with GitHub asks for no rights, unless it `connects` the repositories.
std::string start_visit(const Host& host, const Visit& visit, bool connects);
Identity finish_visit(const Host& host, const Visit& visit, const std::string& code);

/// Whether others can neither read nor change what is sent there: it is https, or on this machine.
bool is_safe_url(const std::string& url);

}  // namespace kernel_gate::hosting

template <>
struct kernel_gate::Names<kernel_gate::hosting::Provider> {
  static constexpr std::array all{"github", "oidc"};
};
