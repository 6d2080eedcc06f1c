#include "gate/hosting/providers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/publish/base64.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/backend.hpp"
#include "gate/system/json.hpp"
#include "gate/system/text.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate::hosting {
namespace {

using Json = nlohmann::json;

constexpr double providers_patience_seconds = 10;

struct Endpoints {
  std::string authorisation;
  std::string token;
  std::string issuer;
  bool takes_secret_in_body = true;
};

const Client& client_of(const Host& host, Provider provider) {
  const auto& client = provider == Provider::github ? host.github_client : host.oidc_client;
  if (!client) throw UsageError("This server is not set up for that provider. Ask its admin.");
  return *client;
}

Json ask(const std::string& url, const std::string& token = "") {
  return parse_json(Backend(origin_of(url), token, {"Accept: application/json"}, providers_patience_seconds)
                        .send("GET", url)
                        .body);
}

bool lists(const Json& json, const char* pointer, const std::string& word) {
  return std::ranges::any_of(items_at(json, pointer),
                             [&](const Json& item) { return text_at(item) == word; });
}

Endpoints endpoints_of(const Host& host, Provider provider) {
  if (provider == Provider::github)
    return {host.github_url + "/login/oauth/authorize", host.github_url + "/login/oauth/access_token"};
  const Json found = ask(host.oidc_issuer + "/.well-known/openid-configuration");
  const char* methods = "/token_endpoint_auth_methods_supported";
  Endpoints endpoints{
      text_at(found, "/authorization_endpoint"), text_at(found, "/token_endpoint"), text_at(found, "/issuer"),
      lists(found, methods, "client_secret_post") && !lists(found, methods, "client_secret_basic")};
  if (endpoints.issuer != host.oidc_issuer && endpoints.issuer != host.oidc_issuer + "/")
    throw UsageError(
        "The provider names another issuer than --oidc-issuer. Ask the server's admin to mend that.");
  if (!is_safe_url(endpoints.authorisation) || !is_safe_url(endpoints.token))
    throw UsageError("The provider's endpoints are not https, so it cannot be trusted.");
  return endpoints;
}

std::string nonce_of(const Visit& visit) {
  return digest_of("nonce " + visit.secret);
}

Json redeem(const Endpoints& endpoints, const Client& client, const Visit& visit, const std::string& code) {
  Fields form{{"grant_type", "authorization_code"},
              {"code", code},
              {"redirect_uri", visit.return_url},
              {"code_verifier", visit.secret}};
  std::vector<std::string> headers{"Accept: application/json",
                                   "Content-Type: application/x-www-form-urlencoded"};
  if (endpoints.takes_secret_in_body)
    form.insert({{"client_id", client.id}, {"client_secret", client.secret}});
  else
    headers.push_back("Authorization: Basic " +
                      to_base64(percent_encoded(client.id) + ":" + percent_encoded(client.secret)));
  Json answer = parse_json(Backend(origin_of(endpoints.token), "", headers, providers_patience_seconds)
                               .send("POST", endpoints.token, encode_fields(form), Repeatable::no)
                               .body);
  // GitHub refuses with status 200.
  if (text_at(answer, "/access_token").empty())
    throw UsageError(
        fmt::format("The provider refused ({}). Sign in again.", shortened(text_at(answer, "/error"), 100)));
  return answer;
}

/// The token came straight from the provider over TLS, which stands in for its signature: see OpenID Connect
/// Core, 3.1.3.7.
Identity read_id_token(const std::string& token, const Endpoints& endpoints, const Client& client,
                       const Visit& visit) {
  const std::vector<std::string> parts = split(token, '.');
  const Json claims =
      parse_json(parts.size() == 3 ? from_base64(parts[1], Base64::for_urls).value_or("") : "");
  const auto require = [](bool holds, const char* claim) {
    if (!holds)
      throw UsageError(fmt::format(
          "The provider's ID token has a wrong `{}`. Sign in again, or ask the server's admin.", claim));
  };
  const Json& expiry = value_at(claims, "/exp");
  require(text_at(claims, "/iss") == endpoints.issuer, "iss");
  require(text_at(claims, "/aud") == client.id || lists(claims, "/aud", client.id), "aud");
  require(text_at(claims, "/azp").empty() || text_at(claims, "/azp") == client.id, "azp");
  require(expiry.is_number() && expiry.get<double>() > static_cast<double>(current_time()), "exp");
  require(text_at(claims, "/nonce") == nonce_of(visit), "nonce");
  require(!text_at(claims, "/sub").empty(), "sub");
  Identity identity{endpoints.issuer + " " + percent_encoded(text_at(claims, "/sub"))};
  for (const char* claim : {"/email", "/preferred_username", "/name", "/sub"}) {
    if (identity.name.empty()) identity.name = shortened(printable_line(text_at(claims, claim)), 100);
  }
  return identity;
}

}  // namespace

bool is_safe_url(const std::string& url) {
  if (std::ranges::any_of(url, [](char letter) { return letter <= ' ' || letter > '~'; })) return false;
  const std::string origin = origin_of(url);
  const std::string without_port = origin.substr(0, origin.find_last_not_of("0123456789") + 1);
  return origin.starts_with("https://") ||
         std::ranges::count(std::array{"http://127.0.0.1:", "http://localhost:", "http://[::1]:"},
                            without_port) > 0;
}

std::string start_visit(const Host& host, const Visit& visit, bool connects) {
  const Client& client = client_of(host, visit.provider);
  Fields query{{"response_type", "code"},
               {"client_id", client.id},
               {"redirect_uri", visit.return_url},
               {"state", visit.state()},
               {"code_challenge", to_base64(sha256(visit.secret), Base64::for_urls)},
               {"code_challenge_method", "S256"}};
  if (visit.provider == Provider::oidc)
    query.insert({{"scope", "openid profile email"}, {"nonce", nonce_of(visit)}});
  if (connects) query["scope"] = "repo workflow";
  const std::string url = endpoints_of(host, visit.provider).authorisation;
  return url + (mentions(url, "?") ? "&" : "?") + encode_fields(query);
}

Identity finish_visit(const Host& host, const Visit& visit, const std::string& code) {
  const Client& client = client_of(host, visit.provider);
  const Endpoints endpoints = endpoints_of(host, visit.provider);
  const Json answer = redeem(endpoints, client, visit, code);
  if (visit.provider == Provider::oidc)
    return read_id_token(text_at(answer, "/id_token"), endpoints, client, visit);
  const std::string token = text_at(answer, "/access_token");
  const Json user = ask(host.github_api_url() + "/user", token);
  if (whole_at(user, "/id") <= 0)
    throw BackendError(BackendError::Kind::unreachable, "did not say who you are");
  // A login can be given up, and taken by someone else.
  return {fmt::format("{} {}", host.github_url, whole_at(user, "/id")), text_at(user, "/login"), token};
}

}  // namespace kernel_gate::hosting
