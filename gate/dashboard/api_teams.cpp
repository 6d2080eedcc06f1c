// Teams, invitations and sign-up.
#include "gate/dashboard/api.hpp"
#include "gate/dashboard/api_answers.hpp"
#include "gate/dashboard/teams.hpp"

namespace kernel_gate::dashboard::api {
namespace {

Json write_team(const store::Team& team) {
  using json_writing::or_null;
  return {{"id", team.id},
          {"name", team.name},
          {"quota",
           {{"storage", or_null(team.quota.bytes)},
            {"minutes", or_null(team.quota.minutes)},
            {"jobs", or_null(team.quota.jobs)}}},
          {"used", {{"storage", team.bytes}, {"minutes", static_cast<double>(team.seconds) / 60}}}};
}

Json write_invitation(const store::Invitation& invitation) {
  return {{"id", invitation.id},
          {"name", invitation.name},
          {"role", name_of(invitation.role)},
          {"expires_at", format_utc(invitation.expiry)}};
}

}  // namespace

Response get_team(const Call& call) {
  Json json = write_team(call.store.find_team(call.token().team).value());
  json["runners"] = Json::array();
  for (const hosting::Site& site : call.host.sites) json["runners"].push_back(site.name);
  return answer(json);
}

Response list_teams(const Call& call) {
  const store::Page page = call.page(usual_limit);
  return answer_by_id(call, "teams",
                      call.store.list_teams(page.before.value_or(store::Position{}).run, page.limit + 1),
                      &store::Team::id, write_team);
}

Response add_team(const Call& call) {
  const NewTeam made = create_team(call);
  Json json = write_team(made.team);
  json.update({{"invitation_url", unless_empty(made.invitation_url)}, {"token", unless_empty(made.token)}});
  return answer(json, 201);
}

Response change_team(const Call& call) {
  return answer(write_team(dashboard::change_team(call)));
}

Response change_server(const Call& call) {
  change_sign_up(call);
  return {204};
}

Response list_invitations(const Call& call) {
  return answer_by_id(call, "invitations", dashboard::list_invitations(call), &store::Invitation::id,
                      write_invitation);
}

Response add_invitation(const Call& call) {
  const SentInvitation sent = invite(call);
  Json json = write_invitation(sent.invitation);
  json["url"] = sent.url;
  return answer(json, 201);
}

Response remove_invitation(const Call& call) {
  withdraw_invitation(call);
  return {204};
}

}  // namespace kernel_gate::dashboard::api
