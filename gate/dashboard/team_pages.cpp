// One's own team, and for the server's admins all teams.
#include <fmt/format.h>

#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/dashboard/teams.hpp"
#include "gate/result/units.hpp"

namespace kernel_gate::dashboard::pages {
namespace {

constexpr std::size_t teams_a_page = 50;

/// So that it reads back as it is.
std::string typed_size(std::int64_t bytes) {
  constexpr std::int64_t megabyte = 1'000'000;
  return bytes % megabyte == 0 ? fmt::format("{} MB", bytes / megabyte) : fmt::format("{} B", bytes);
}

Data team_line(const store::Team& team) {
  const auto typed = [](const std::optional<std::int64_t>& quota) {
    return quota ? std::to_string(*quota) : "";
  };
  return {{"id", team.id},
          {"name", team.name},
          {"used_storage", fmt::format("{:.1f} MB", static_cast<double>(team.bytes) / 1e6)},
          {"used_minutes", std::to_string((team.seconds + 59) / 60)},
          {"storage", team.quota.bytes ? typed_size(*team.quota.bytes) : ""},
          {"minutes", typed(team.quota.minutes)},
          {"jobs", typed(team.quota.jobs)}};
}

Data people_view(const Call& call, const std::string& invitation_url) {
  const auto member = [](const store::Token& place) -> Data {
    if (!place.person || place.revoked) return nullptr;
    return {{"id", place.id},
            {"name", place.name},
            {"role", name_of(place.role)},
            {"since", format_minute(place.created)}};
  };
  const auto invited = [](const store::Invitation& one) -> Data {
    return {{"id", one.id},
            {"name", one.name},
            {"role", name_of(one.role)},
            {"until", format_minute(one.expiry)}};
  };
  const Data members = list_of(call.store.list_tokens(call.token().team), member);
  const Data invitations = list_of(list_invitations(call), invited);
  return {{"members", members},
          {"invitations", invitations},
          {"has_lines", !members.empty() || !invitations.empty()},
          {"invitation_url", invitation_url},
          {"can_invite", call.host.has_provider()},
          {"roles", options({"member", "admin", "read"}, "member")}};
}

Response team_page(const Call& call, const std::string& invitation_url, int status) {
  const store::Token& own = call.token();
  const auto other_team = [&](const store::Token& place) -> Data {
    if (place.team == own.team) return nullptr;
    return {{"id", place.team}, {"name", call.store.find_team(place.team).value().name}};
  };
  return page(
      call, "Team", "team_page",
      {{"team", team_line(call.store.find_team(own.team).value())},
       {"others", list_of(call.store.list_places(own.person.value_or("")), other_team)},
       {"people", call.viewer.administers(std::nullopt) ? people_view(call, invitation_url) : Data()}},
      status);
}

Response server_page(const Call& call, const Data& made, int status) {
  const auto teams =
      call.store.list_teams(call.page(teams_a_page).before.value_or(store::Position{}).run, teams_a_page);
  return page(
      call, "Server", "server_page",
      {{"made", made},
       {"is_open", call.store.is_sign_up_open()},
       {"has_provider", call.host.has_provider()},
       {"teams", list_of(teams, team_line)},
       {"more", teams.size() < teams_a_page ? "" : "/server?cursor=" + as_cursor({0, teams.back().id})}},
      status);
}

}  // namespace

Response team(const Call& call) {
  return team_page(call, "", 200);
}

Response add_invitation(const Call& call) {
  return team_page(call, invite(call).url, 201);
}

Response remove_invitation(const Call& call) {
  withdraw_invitation(call);
  return redirect("/team");
}

Response server(const Call& call) {
  return server_page(call, nullptr, 200);
}

Response change_server(const Call& call) {
  change_sign_up(call);
  return redirect("/server");
}

Response add_team(const Call& call) {
  const NewTeam made = create_team(call);
  return server_page(
      call, {{"name", made.team.name}, {"invitation_url", made.invitation_url}, {"token", made.token}}, 201);
}

Response change_team(const Call& call) {
  dashboard::change_team(call);
  return redirect("/server");
}

}  // namespace kernel_gate::dashboard::pages
