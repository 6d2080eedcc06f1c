// Teams, their quotas, and the ways into them.
#include <fmt/format.h>

#include "gate/store/writing.hpp"

namespace kernel_gate::store {
namespace {

using sql::Rows;

/// Its first parameter is the last day that no longer counts.
std::string select_teams(const char* rest) {
  return std::string(
             "SELECT id, name, most_bytes, most_minutes, most_jobs, bytes, "
             "(SELECT CAST(sum(seconds) AS BIGINT) FROM job_time WHERE team = teams.id AND day > ?) FROM "
             "teams ") +
         rest;
}

std::int64_t day_before_quota() {
  return current_time() / seconds_a_day - days_of_quota;
}

Team read_team_row(Rows& row) {
  return {row.whole(),
          row.text(),
          {row.unless_null(&Rows::whole), row.unless_null(&Rows::whole), row.unless_null(&Rows::whole)},
          row.whole(),
          row.whole()};
}

std::string select_invitations(const char* rest) {
  return std::string("SELECT id, team, role, name, expiry FROM invitations WHERE expiry > ? AND ") + rest;
}

Invitation read_invitation(Rows& row) {
  return {row.whole(), row.whole(), row.word<Role>(), row.text(), row.whole()};
}

Id insert_team(sql::Connection& database, const std::string& name, const Quota& quota) {
  return database.insert("INSERT INTO teams (name, most_bytes, most_minutes, most_jobs) VALUES (?, ?, ?, ?)",
                         {name, quota.bytes, quota.minutes, quota.jobs});
}

}  // namespace

std::optional<Team> read_team(sql::Connection& database, Id id) {
  return database.first(read_team_row, select_teams("WHERE id = ?"), {day_before_quota(), id});
}

void count_bytes(sql::Connection& database, Id team, std::int64_t bytes) {
  database.execute("UPDATE teams SET bytes = bytes + ? WHERE id = ?", {bytes, team});
}

void Team::require_room(std::int64_t more_bytes) const {
  if (!quota.bytes || more_bytes <= 0 || bytes + more_bytes <= *quota.bytes) return;
  throw OverQuota(
      OverQuota::Kind::storage,
      fmt::format(
          "This would take the team past its {:g} MB of storage. Delete something, or ask the server's "
          "admin for more.",
          static_cast<double>(*quota.bytes) / 1e6));
}

void charge_bytes(sql::Connection& database, Id team, std::int64_t bytes) {
  read_team(database, team).value().require_room(bytes);
  count_bytes(database, team, bytes);
}

Id Store::add_team(const std::string& name, const Quota& quota) {
  Id id = 0;
  write([&](Connection& database) { id = insert_team(database, name, quota); });
  return id;
}

std::optional<Team> Store::find_team(Id id) {
  return read_team(*reader(), id);
}

std::vector<Team> Store::list_teams(Id after, std::size_t limit) {
  return reader()->list(read_team_row, select_teams("WHERE id > ? ORDER BY id LIMIT ?"),
                        {day_before_quota(), after, limit});
}

void Store::change_team(const Team& team) {
  write("UPDATE teams SET name = ?, most_bytes = ?, most_minutes = ?, most_jobs = ? WHERE id = ?",
        {team.name, team.quota.bytes, team.quota.minutes, team.quota.jobs, team.id});
}

bool Store::is_sign_up_open() {
  return reader()->find("SELECT is_sign_up_open FROM server") == 1;
}

void Store::set_sign_up(bool is_open) {
  write("UPDATE server SET is_sign_up_open = ?", {is_open});
}

Id Store::add_invitation(const Invitation& invitation, const std::string& digest) {
  Id id = 0;
  write([&](Connection& database) {
    database.execute("DELETE FROM invitations WHERE expiry <= ?", {current_time()});
    id = database.insert("INSERT INTO invitations (team, role, name, expiry, digest) VALUES (?, ?, ?, ?, ?)",
                         {invitation.team, invitation.role, invitation.name, invitation.expiry, digest});
  });
  return id;
}

std::vector<Invitation> Store::list_invitations(Id team) {
  return reader()->list(read_invitation, select_invitations("team = ? ORDER BY id"), {current_time(), team});
}

std::optional<Invitation> Store::find_invitation(const std::string& digest) {
  return reader()->first(read_invitation, select_invitations("digest = ?"), {current_time(), digest});
}

void Store::remove_invitation(Id id) {
  write("DELETE FROM invitations WHERE id = ?", {id});
}

std::optional<Id> Store::accept_invitation(const std::string& digest, Token place,
                                           const std::string& place_digest) {
  std::optional<Id> id;
  write([&](Connection& database) {
    const auto invitation =
        database.first(read_invitation, select_invitations("digest = ?"), {current_time(), digest});
    if (!invitation) return;
    database.execute("DELETE FROM invitations WHERE id = ?", {invitation->id});
    place.team = invitation->team;
    place.role = invitation->role;
    // Someone who is in the team already gets the invitation's role.
    id = database.find(
        "UPDATE tokens SET role = ? WHERE person = ? AND team = ? AND revoked IS NULL RETURNING id",
        {place.role, place.person, place.team});
    if (!id) id = insert_token(database, place, place_digest);
  });
  return id;
}

std::optional<Id> Store::sign_up(Token place, const std::string& place_digest, const Quota& quota) {
  std::optional<Id> id;
  write([&](Connection& database) {
    if (database.find("SELECT id FROM tokens WHERE person = ?", {place.person})) return;
    place.team = insert_team(database, place.name, quota);
    place.role = Role::admin;
    id = insert_token(database, place, place_digest);
  });
  return id;
}

}  // namespace kernel_gate::store
