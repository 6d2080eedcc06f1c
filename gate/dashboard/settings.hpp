#pragma once

#include "gate/dashboard/call.hpp"

// What an admin changes, from a page's form or through the API. One who is limited to a repository changes
// only what is that repository's.
namespace kernel_gate::dashboard {

/// From `public`.
store::Repository change_visibility(const Call& call);
/// From `price_per_hour`; an empty one removes the price.
void change_price(const Call& call);
void delete_run(const Call& call);

std::vector<store::Token> administered_tokens(const Call& call);
/// From `role`, `name` and `repository`.
IssuedToken create_token(const Call& call);
/// For a person, that removes them from the team.
store::Token revoke_token(const Call& call);

}  // namespace kernel_gate::dashboard
