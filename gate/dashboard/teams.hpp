#pragma once

#include "gate/dashboard/call.hpp"

// What admins do with teams, from a page's form or through the API.
namespace kernel_gate::dashboard {

struct SentInvitation {
  store::Invitation invitation;
  std::string url;  ///< It is shown only once.
};

/// Into the caller's team, from `role` and `name`.
SentInvitation invite(const Call& call);
std::vector<store::Invitation> list_invitations(const Call& call);
void withdraw_invitation(const Call& call);

struct NewTeam {
  store::Team team;
  /// For its first admin: an invitation, or a token if nobody can sign in otherwise.
  std::string invitation_url;
  std::string token;
};

/// Both from `name`, `storage`, `minutes` and `jobs`. An empty quota is no limit, and an absent one stays.
NewTeam create_team(const Call& call);
store::Team change_team(const Call& call);
/// From `sign_up`.
void change_sign_up(const Call& call);

}  // namespace kernel_gate::dashboard
