#include "gate/dashboard/settings.hpp"

#include <algorithm>

#include "gate/config/scalars.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate::dashboard {
namespace {

void require_admin_of(const std::optional<std::string>& repository, const Call& call) {
  if (!call.viewer.administers(repository))
    throw Refusal(403, "This token administers only " + call.viewer.token->repository.value_or("") + ".");
}

}  // namespace

store::Repository change_visibility(const Call& call) {
  store::Repository repository = call.repository(call.id());
  if (!call.viewer.can_publish(repository))
    throw Refusal(403, "Only the first team's admins can make its repositories public.");
  repository.is_public = read_switch(call.required("public"));
  call.store.set_public(repository.id, repository.is_public);
  return repository;
}

void change_price(const Call& call) {
  if (std::ranges::count(call.store.list_runners(), call.id(), &store::Runner::id) == 0)
    call.refuse_as_absent();
  if (!call.fields.contains("price_per_hour")) throw UsageError("The request lacks 'price_per_hour'.");
  const auto price = call.field("price_per_hour");
  call.store.set_price(call.id(), price ? std::optional(read_price(*price)) : std::nullopt);
}

void delete_run(const Call& call) {
  const store::Run run = call.run();
  if (!call.viewer.owns(call.repository(run.repository)))
    throw Refusal(403, "This run is another team's or repository's.");
  call.store.remove_runs({run});
}

std::vector<store::Token> administered_tokens(const Call& call) {
  std::vector<store::Token> tokens = call.store.list_tokens(call.token().team);
  std::erase_if(tokens,
                [&](const store::Token& token) { return !call.viewer.administers(token.repository); });
  return tokens;
}

IssuedToken create_token(const Call& call) {
  store::Token token{.team = call.token().team};
  token.role = read_word<Role>(call.required("role"));
  token.name = call.text("name").value_or("");
  token.repository = call.text("repository") ? call.text("repository") : call.viewer.token->repository;
  require_admin_of(token.repository, call);
  return issue_token(call.store, token);
}

store::Token revoke_token(const Call& call) {
  const std::vector<store::Token> tokens = administered_tokens(call);
  const auto token = std::ranges::find(tokens, call.id(), &store::Token::id);
  if (token == tokens.end()) call.refuse_as_absent();
  call.store.revoke_token(token->id);
  return *token;
}

}  // namespace kernel_gate::dashboard
