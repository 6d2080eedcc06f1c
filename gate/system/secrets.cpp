#include "gate/system/secrets.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "gate/system/environment.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::array token_names{"GITHUB_TOKEN",         "GH_TOKEN",
                                 "GH_ENTERPRISE_TOKEN",  "GITHUB_ENTERPRISE_TOKEN",
                                 "KERNEL_GATE_TOKEN",    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
                                 "ACTIONS_RUNTIME_TOKEN"};
// A shorter value is no credential, and would be found everywhere.
constexpr std::size_t shortest_token = 6;

}  // namespace

void hide_tokens_from_proc() {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.push_back(*entry);
  for (char* entry : entries) {
    const char* equals = std::strchr(entry, '=');
    if (equals == nullptr) continue;
    const std::string name(static_cast<const char*>(entry), equals);
    const std::string value(equals + 1);
    if (reveals_token(name, value) && setenv(name.c_str(), value.c_str(), 1) == 0)
      std::memset(entry, 0, std::strlen(entry));
  }
}

bool reveals_token(const std::string& name, const std::string& value) {
  return std::ranges::find(token_names, name) != token_names.end() || redact(value) != value;
}

std::string redact(std::string text) {
  for (const char* name : token_names) {
    const std::string token = trim(environment_variable(name).value_or(""));
    if (token.size() >= shortest_token) text = replace_all(std::move(text), token, "***");
  }
  return text;
}

}  // namespace kernel_gate
