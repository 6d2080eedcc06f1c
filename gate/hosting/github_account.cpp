#include "gate/hosting/github_account.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::hosting {
namespace {

constexpr double githubs_patience_seconds = 45;

const Vault& vault_of(const Host& host) {
  if (!host.vault)
    throw UsageError(
        "This server cannot keep a token for GitHub. Ask its admin to set KERNEL_GATE_SECRET_KEY.");
  return *host.vault;
}

}  // namespace

std::string connect_github(const Host& host, store::Id owner, const std::string& github_token) {
  const std::string sealed = vault_of(host).seal(github_token, std::to_string(owner));
  std::string login = github::Api(host.github_api_url(), "", github_token, githubs_patience_seconds).login();
  if (login.empty()) throw UsageError("GitHub does not know this token. Make another, and copy it whole.");
  host.store.set_credential(owner, store::Credential{login, sealed});
  return login;
}

std::string github_token_of(const Host& host, store::Id owner) {
  const Vault& vault = vault_of(host);
  const auto credential = host.store.find_credential(owner);
  if (!credential)
    throw UsageError(
        "GitHub is not connected. Connect it on the Workloads page, or with `PUT /api/v1/github`.");
  auto token = vault.open(credential->sealed, std::to_string(owner));
  if (!token)
    throw UsageError("GitHub was connected under another KERNEL_GATE_SECRET_KEY. Connect it again.");
  return std::move(*token);
}

github::Api github_api(const Host& host, store::Id owner, const std::string& repository) {
  return {host.github_api_url(), repository, github_token_of(host, owner), githubs_patience_seconds};
}

std::string read_repository_name(const Host& host, const std::string& typed) {
  std::string name = typed.starts_with(host.github_url + "/") ? typed.substr(host.github_url.size()) : typed;
  if (name.ends_with(".git")) name.resize(name.size() - 4);
  const std::vector<std::string> parts = split(name, '/');
  const auto is_name = [](const std::string& part) {
    return part.find_first_not_of('.') != std::string::npos &&
           std::ranges::all_of(part, [](unsigned char letter) {
             return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
           });
  };
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_name))
    throw UsageError("Write the repository as owner/name.");
  return fmt::format("{}/{}", parts[0], parts[1]);
}

}  // namespace kernel_gate::hosting
