#include "gate/system/secrets.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "gate/system/environment.hpp"
#include "gate/system/secret_text.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::array token_names{"GITHUB_TOKEN",           "GH_TOKEN",
                                 "GH_ENTERPRISE_TOKEN",    "GITHUB_ENTERPRISE_TOKEN",
                                 "KERNEL_GATE_TOKEN",      "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
                                 "ACTIONS_RUNTIME_TOKEN",  "KERNEL_GATE_DATABASE",
                                 "KERNEL_GATE_SECRET_KEY", "KERNEL_GATE_GITHUB_SECRET",
                                 "KERNEL_GATE_OIDC_SECRET"};
// A shorter value is no credential, and would be found everywhere.
constexpr std::size_t shortest_token = 6;

constexpr std::array model_key_names{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"};
// Local servers are given words such as "ollama".
constexpr std::size_t shortest_model_key = 12;
bool guards_model_keys = false;

bool is_among(const auto& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

void mask(std::string& text, const auto& names, std::size_t shortest) {
  for (const char* name : names) {
    const std::string token = trim(environment_variable(name).value_or(""));
    if (token.size() >= shortest) text = replace_all(std::move(text), token, "***");
  }
}

std::string without_own_tokens(std::string text) {
  mask(text, token_names, shortest_token);
  if (guards_model_keys) mask(text, model_key_names, shortest_model_key);
  return text;
}

}  // namespace

void hide_tokens_from_proc() {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.push_back(*entry);
  for (char* entry : entries) {
    const char* equals = std::strchr(entry, '=');
    if (equals == nullptr) continue;
    const std::string name(static_cast<const char*>(entry), equals);
    const std::string value(equals + 1);
    // An entry that has been moved already stays where it is.
    if (reveals_token(name, value) && setenv(name.c_str(), value.c_str(), 1) == 0 &&
        std::getenv(name.c_str()) != equals + 1)
      std::memset(entry, 0, std::strlen(entry));
  }
}

void guard_model_keys() {
  guards_model_keys = true;
  hide_tokens_from_proc();
}

std::map<std::string, std::string> model_keys() {
  std::map<std::string, std::string> keys;
  for (const char* name : model_key_names) {
    if (const auto key = environment_variable(name)) keys[name] = *key;
  }
  return keys;
}

bool reveals_token(const std::string& name, const std::string& value) {
  return is_among(token_names, name) || (guards_model_keys && is_among(model_key_names, name)) ||
         without_own_tokens(value) != value;
}

std::string redact(std::string text) {
  static const SecretFinder finder(inherited_environment());
  return without_own_tokens(finder.masked(std::move(text)));
}

}  // namespace kernel_gate
