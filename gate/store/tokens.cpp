// Tokens and sessions.
#include "gate/store/sqlite_store.hpp"

namespace kernel_gate::store {
namespace {

using sqlite::Rows;

std::string select_tokens(const char* rest) {
  return std::string("SELECT id, name, role, repository, created, revoked FROM tokens ") + rest;
}

Token read_token(Rows& row) {
  Token token;
  token.id = row.whole();
  token.name = row.text();
  token.role = row.word<Role>();
  token.repository = row.unless_null(&Rows::text);
  token.created = row.whole();
  token.revoked = row.unless_null(&Rows::whole);
  return token;
}

}  // namespace

Id SqliteStore::add_token(const Token& token, const std::string& digest) {
  Id id = 0;
  write([&](Connection& database) {
    id = database.insert("INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?, NULL, ?)",
                         {token.name, token.role, token.repository, token.created, digest});
  });
  return id;
}

std::vector<Token> SqliteStore::list_tokens() {
  return reader()->list(read_token, select_tokens("ORDER BY id"));
}

std::optional<Token> SqliteStore::find_token(const std::string& digest) {
  return reader()->first(read_token, select_tokens("WHERE digest = ? AND revoked IS NULL"), {digest});
}

void SqliteStore::revoke_token(Id token) {
  write("UPDATE tokens SET revoked = ? WHERE id = ? AND revoked IS NULL", {current_time(), token});
}

void SqliteStore::add_session(Id token, const std::string& digest, UnixTime expiry) {
  write([&](Connection& database) {
    database.execute("DELETE FROM sessions WHERE expiry <= ?", {current_time()});
    database.execute("INSERT INTO sessions VALUES (?, ?, ?)", {digest, token, expiry});
  });
}

std::optional<Token> SqliteStore::find_session(const std::string& digest) {
  return reader()->first(
      read_token,
      select_tokens(
          "JOIN sessions ON token = id WHERE sessions.digest = ? AND expiry > ? AND revoked IS NULL"),
      {digest, current_time()});
}

void SqliteStore::remove_session(const std::string& digest) {
  write("DELETE FROM sessions WHERE digest = ?", {digest});
}

}  // namespace kernel_gate::store
