// Access to a repository, runners and tokens.
#include <fmt/format.h>

#include "gate/dashboard/history.hpp"
#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/dashboard/settings.hpp"
#include "gate/result/units.hpp"

namespace kernel_gate::dashboard::pages {
namespace {

Data token_line(const store::Token& token) {
  if (token.person) return nullptr;
  return {{"id", token.id},
          {"name", token.name},
          {"role", name_of(token.role)},
          {"repository", token.repository.value_or("")},
          {"created", format_minute(token.created)},
          {"revoked", token.revoked ? format_minute(*token.revoked) : ""}};
}

Response tokens_page(const Call& call, const Data& issued, int status) {
  return page(call, "Tokens", "tokens_page",
              {{"issued", issued},
               {"roles", options({Names<Role>::all.begin(), Names<Role>::all.end()}, "ci")},
               {"repository", call.viewer.token->repository.value_or("")},
               {"lines", list_of(administered_tokens(call), token_line)}},
              status);
}

}  // namespace

Response change_repository(const Call& call) {
  return redirect(fmt::format("/repositories/{}", change_visibility(call).id));
}

Response runners(const Call& call) {
  Data lines;
  for (const auto& [runner, runs, latest, noise] : used_runners(call)) {
    const Machine& machine = runner.machine;
    lines.push_back({{"id", runner.id},
                     {"hardware", machine.gpu.value_or(machine.cpu)},
                     {"host", machine.gpu ? machine.cpu : ""},
                     {"cores", format_count(static_cast<std::size_t>(machine.cores), "core")},
                     {"gibibytes", machine.memory_bytes >> 30U},
                     {"labels", fmt::format("{}", fmt::join(machine.labels, ", "))},
                     {"runs", runs},
                     {"latest", format_minute(latest)},
                     {"noise", noise ? fmt::format("{:.2f}%", 100 * *noise) : ""},
                     {"price", runner.price_an_hour ? fmt::format("{}", *runner.price_an_hour) : ""},
                     {"can_set_price", call.viewer.meets(Need::server_admin)}});
  }
  return page(call, "Runners", "runners_page", {{"lines", std::move(lines)}});
}

Response change_runner(const Call& call) {
  change_price(call);
  return redirect("/runners");
}

Response tokens(const Call& call) {
  return tokens_page(call, nullptr, 200);
}

Response add_token(const Call& call) {
  const IssuedToken issued = create_token(call);
  return tokens_page(call, {{"name", issued.token.name}, {"secret", issued.secret}}, 201);
}

Response remove_token(const Call& call) {
  return redirect(revoke_token(call).person ? "/team" : "/tokens");
}

}  // namespace kernel_gate::dashboard::pages
