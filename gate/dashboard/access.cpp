#include "gate/dashboard/access.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {

bool Viewer::meets(Need need) const {
  if (need == Need::nothing) return true;
  if (!token) return need == Need::visitor;
  switch (token->role) {
    case Role::admin:
      return need != Need::server_admin || (token->team == store::first_team && !token->repository);
    case Role::member:
      return need < Need::admin;
    case Role::ci:
      return need == Need::uploader;
    default:
      return need <= Need::reader;
  }
}

bool Viewer::covers(const std::optional<std::string>& repository) const {
  return token &&
         (!token->repository || (repository && lower_case(*repository) == lower_case(*token->repository)));
}

bool Viewer::owns(const store::Repository& repository) const {
  return covers(repository.name) && repository.team == token->team;
}

bool Viewer::can_read(const store::Repository& repository) const {
  return repository.is_public || (meets(Need::reader) && owns(repository));
}

bool Viewer::administers(const std::optional<std::string>& repository) const {
  return meets(Need::admin) && covers(repository);
}

bool Viewer::can_publish(const store::Repository& repository) const {
  return meets(Need::admin) && owns(repository) && repository.team == store::first_team;
}

std::string Viewer::form_key() const {
  return digest_of("form " + session);
}

bool Viewer::has_form_key(const std::string& given) const {
  return hosting::is_same_secret(given, form_key());
}

IssuedToken issue_token(store::Store& store, store::Token token) {
  if (token.name.empty()) token.name = name_of(token.role);
  require_name("A token's name", token.name);
  if (token.repository) require_name("A repository's name", *token.repository);
  token.created = current_time();
  std::string secret = "kg_" + hosting::new_secret();
  token.id = store.add_token(token, digest_of(secret));
  return {std::move(token), std::move(secret)};
}

void require_name(std::string_view what, const std::string& name, std::size_t most_bytes) {
  if (name.empty() || name.size() > most_bytes ||
      std::ranges::any_of(name, [](unsigned char letter) { return letter < ' '; }))
    throw UsageError(fmt::format("{} must be one line of 1 to {} bytes.", what, most_bytes));
}

}  // namespace kernel_gate::dashboard
