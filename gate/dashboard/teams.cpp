#include "gate/dashboard/teams.hpp"

#include <algorithm>

#include "gate/config/scalars.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate::dashboard {
namespace {

constexpr UnixTime days_of_invitation = 7;

void require_provider(const hosting::Host& host) {
  if (!host.has_provider())
    throw UsageError(
        "Nobody can sign in here but with a token. Create a token, or start the server with a provider.");
}

void require_whole_team(const Call& call) {
  if (!call.viewer.administers(std::nullopt))
    throw Refusal(403, "This token administers only one repository.");
}

SentInvitation send_invitation(const Call& call, store::Invitation invitation) {
  const std::string secret = hosting::new_secret();
  invitation.expiry = current_time() + days_of_invitation * seconds_a_day;
  invitation.id = call.store.add_invitation(invitation, digest_of(secret));
  return {std::move(invitation), call.own_url() + "/invitations/" + secret};
}

void read_settings(const Call& call, store::Team& team) {
  const auto read = [&](const char* name, std::optional<std::int64_t>& quota,
                        std::int64_t (*read_value)(const Node&)) {
    if (call.fields.contains(name))
      quota = call.field(name) ? std::optional(read_value(*call.field(name))) : std::nullopt;
  };
  const auto count = [](const Node& node) { return node.text == "0" ? 0 : read_count(node, 1'000'000'000); };
  read("storage", team.quota.bytes, [](const Node& node) {
    return static_cast<std::int64_t>(std::min<std::uintmax_t>(read_size(node), INT64_MAX));
  });
  read("minutes", team.quota.minutes, count);
  read("jobs", team.quota.jobs, count);
  team.name = call.text("name").value_or(team.name);
  require_name("A team's name", team.name);
}

}  // namespace

SentInvitation invite(const Call& call) {
  require_whole_team(call);
  require_provider(call.host);
  store::Invitation invitation{.team = call.token().team, .name = call.text("name").value_or("someone")};
  require_name("The name", invitation.name);
  if (const auto role = call.field("role"))
    invitation.role =
        std::array{Role::member, Role::admin, Role::read}.at(read_choice(*role, {"member", "admin", "read"}));
  return send_invitation(call, invitation);
}

std::vector<store::Invitation> list_invitations(const Call& call) {
  require_whole_team(call);
  return call.store.list_invitations(call.token().team);
}

void withdraw_invitation(const Call& call) {
  if (std::ranges::count(list_invitations(call), call.id(), &store::Invitation::id) == 0)
    call.refuse_as_absent();
  call.store.remove_invitation(call.id());
}

NewTeam create_team(const Call& call) {
  NewTeam made{{.quota = hosting::usual_quota}};
  read_settings(call, made.team);
  made.team.id = call.store.add_team(made.team.name, made.team.quota);
  if (call.host.has_provider())
    made.invitation_url =
        send_invitation(call, {.team = made.team.id, .role = Role::admin, .name = "its first admin"}).url;
  else
    made.token = issue_token(call.store, {.role = Role::admin, .team = made.team.id}).secret;
  return made;
}

store::Team change_team(const Call& call) {
  auto team = call.store.find_team(call.id());
  if (!team) call.refuse_as_absent();
  read_settings(call, *team);
  call.store.change_team(*team);
  return *team;
}

void change_sign_up(const Call& call) {
  const bool opens = read_choice(call.required("sign_up"), {"closed", "open"}) == 1;
  if (opens) require_provider(call.host);
  call.store.set_sign_up(opens);
}

}  // namespace kernel_gate::dashboard
