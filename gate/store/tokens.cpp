// Tokens, and their sessions and credentials.
#include "gate/store/writing.hpp"

namespace kernel_gate::store {
namespace {

using sql::Rows;

std::string select_tokens(const char* rest) {
  return std::string("SELECT id, name, role, repository, created, revoked, team, person FROM tokens ") + rest;
}

Token read_token(Rows& row) {
  Token token;
  token.id = row.whole();
  token.name = row.text();
  token.role = row.word<Role>();
  token.repository = row.unless_null(&Rows::text);
  token.created = row.whole();
  token.revoked = row.unless_null(&Rows::whole);
  token.team = row.whole();
  token.person = row.unless_null(&Rows::text);
  return token;
}

}  // namespace

Id insert_token(sql::Connection& database, const Token& token, const std::string& digest) {
  return database.insert(
      "INSERT INTO tokens (name, role, repository, created, digest, team, person) VALUES (?, ?, ?, ?, ?, ?, "
      "?)",
      {token.name, token.role, token.repository, token.created, digest, token.team, token.person});
}

Id Store::add_token(const Token& token, const std::string& digest) {
  Id id = 0;
  write([&](Connection& database) { id = insert_token(database, token, digest); });
  return id;
}

std::vector<Token> Store::list_tokens(std::optional<Id> team) {
  if (!team) return reader()->list(read_token, select_tokens("ORDER BY id"));
  return reader()->list(read_token, select_tokens("WHERE team = ? ORDER BY id"), {team});
}

std::vector<Token> Store::list_places(const std::string& person) {
  return reader()->list(read_token, select_tokens("WHERE person = ? AND revoked IS NULL ORDER BY id"),
                        {person});
}

std::optional<Token> Store::find_token(const std::string& digest) {
  return reader()->first(read_token, select_tokens("WHERE digest = ? AND revoked IS NULL"), {digest});
}

void Store::revoke_token(Id token) {
  write([&](Connection& database) {
    database.execute("UPDATE tokens SET revoked = ? WHERE id = ? AND revoked IS NULL",
                     {current_time(), token});
    database.execute("DELETE FROM credentials WHERE token = ?", {token});
  });
}

void Store::add_session(Id token, const std::string& digest, UnixTime expiry) {
  write([&](Connection& database) {
    database.execute("DELETE FROM sessions WHERE expiry <= ?", {current_time()});
    database.execute("INSERT INTO sessions VALUES (?, ?, ?)", {digest, token, expiry});
  });
}

std::optional<Token> Store::find_session(const std::string& digest) {
  return reader()->first(
      read_token,
      select_tokens(
          "JOIN sessions ON token = id WHERE sessions.digest = ? AND expiry > ? AND revoked IS NULL"),
      {digest, current_time()});
}

void Store::remove_session(const std::string& digest) {
  write("DELETE FROM sessions WHERE digest = ?", {digest});
}

void Store::set_credential(Id token, const std::optional<Credential>& credential) {
  write([&](Connection& database) {
    database.execute("DELETE FROM credentials WHERE token = ?", {token});
    if (!credential) return;
    database.execute("INSERT INTO credentials SELECT id, ?, ? FROM tokens WHERE id = ? AND revoked IS NULL",
                     {credential->login, sql::Blob{credential->sealed}, token});
  });
}

std::optional<Credential> Store::find_credential(Id token) {
  return reader()->first(
      +[](Rows& row) {
        return Credential{row.text(), row.text()};
      },
      "SELECT login, sealed FROM credentials WHERE token = ?", {token});
}

}  // namespace kernel_gate::store
