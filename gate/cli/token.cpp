#include <fmt/format.h>

#include <algorithm>

#include "gate/cli/console.hpp"
#include "gate/cli/data_folder.hpp"
#include "gate/cli/flags.hpp"
#include "gate/config/scalars.hpp"
#include "gate/dashboard/access.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

void create(const Arguments& arguments) {
  const auto role = arguments.one("--role");
  if (!role) throw UsageError("Pass --role admin, member, ci, agent or read.");
  store::Token token;
  token.role = read_word<Role>(as_node("--role", {*role}));
  token.name = trim(arguments.one("--name").value_or(""));
  if (const auto repository = arguments.one("--repository")) token.repository = trim(*repository);
  if (const auto team = arguments.one("--team"))
    token.team = read_count(as_node("--team", {*team}), INT32_MAX);
  const auto store = open_store(arguments, store::IfAbsent::create);
  if (!store->find_team(token.team))
    throw UsageError("--team: there is no such team. The Server page gives their ids.");
  print(stdout, dashboard::issue_token(*store, token).secret + "\n");
}

void list(const Arguments& arguments) {
  std::vector<std::vector<std::string>> lines{
      {"id", "name", "role", "repository", "team", "created", "revoked"}};
  for (const store::Token& token :
       open_store(arguments, store::IfAbsent::refuse)->list_tokens(std::nullopt)) {
    lines.push_back({std::to_string(token.id), printable_line(token.name), std::string(name_of(token.role)),
                     printable_line(token.repository.value_or("all")), std::to_string(token.team),
                     format_utc(token.created), token.revoked ? format_utc(*token.revoked) : ""});
  }
  print(stdout, fmt::format("{}\n", fmt::join(align_columns(lines), "\n")));
}

void revoke_one(const Arguments& arguments) {
  const auto store = open_store(arguments, store::IfAbsent::refuse);
  const std::vector<store::Token> tokens = store->list_tokens(std::nullopt);
  const auto token = std::ranges::find(tokens, trim(arguments.one("ID").value_or("")),
                                       [](const store::Token& one) { return std::to_string(one.id); });
  if (token == tokens.end())
    throw UsageError("Name a token by its id, which `kernel-gate token list` shows.");
  store->revoke_token(token->id);
  print(stdout, fmt::format("Revoked token {}, {}.\n", token->id, printable_line(token->name)));
}

ExitCode token(const Arguments& arguments) {
  constexpr std::array actions{create, list, revoke_one};
  const Node action{
      .kind = Node::Kind::scalar, .where = "token", .key = "ACTION", .text = arguments.one("ACTION").value()};
  const auto chosen = actions.at(read_choice(action, {"create", "list", "revoke"}));
  if (chosen != revoke_one && arguments.one("ID"))
    throw UsageError("Only `token revoke` takes an id. To name a new token, pass --name.");
  chosen(arguments);
  return ExitCode::passed;
}

}  // namespace

Subcommand token_command() {
  return {"token",
          "Create, list or revoke the dashboard's tokens",
          {{"ACTION", "ACTION", "create, list or revoke"},
           {.name = "ID", .value_name = "ID", .help = "The token to revoke", .is_optional = true},
           data_option(),
           database_option(),
           {"--role", "admin|member|ci|agent|read", "What a new token may do"},
           {"--team", "ID", "Whose it is (default: 1, the team that runs the server)"},
           {"--name", "TEXT", "Who or what it is for"},
           {"--repository", "NAME", "Limits it to one, such as owner/name"}},
          token};
}

}  // namespace kernel_gate
