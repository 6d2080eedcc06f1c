// Signing in, with a token or through a provider, and out.
#include <fmt/format.h>

#include <algorithm>

#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/hosting/github_account.hpp"
#include "gate/hosting/providers.hpp"

namespace kernel_gate::dashboard::pages {
namespace {

constexpr UnixTime session_seconds = 30 * seconds_a_day;
constexpr UnixTime visit_seconds = 900;
constexpr std::string_view visit_cookie = "kernel_gate_visit";
constexpr const char* invitation_is_gone =
    "This invitation was used, was withdrawn, or has expired. Ask for another.";

/// Only a path on this server.
std::string own_path(const std::string& path) {
  const bool is_plain =
      std::ranges::all_of(path, [](char letter) { return letter > ' ' && letter <= '~' && letter != '\\'; });
  return is_plain && path.starts_with('/') && !path.starts_with("//") ? path : "/";
}

std::string next_path(const Call& call) {
  return own_path(call.text("next").value_or("/"));
}

Response with_cookie(Response response, const Call& call, std::string_view name, const std::string& value,
                     UnixTime seconds) {
  // Lax, so that a link in a pull request opens signed in.
  response.headers["Set-Cookie"] = fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", name,
                                               value, seconds, call.is_secure() ? "; Secure" : "");
  return response;
}

Response start_session(const Call& call, store::Id token, const std::string& path) {
  const std::string session = hosting::new_secret();
  if (!call.viewer.session.empty()) call.store.remove_session(digest_of(call.viewer.session));
  call.store.add_session(token, digest_of(session), current_time() + session_seconds);
  return with_cookie(redirect(path), call, session_cookie, session, session_seconds);
}

Data provider_links(const Call& call, const Fields& query) {
  Data links = Data::array();
  if (call.host.github_client)
    links.push_back(link("/sign-in/github?" + encode_fields(query), "Sign in with GitHub"));
  if (const std::string origin = origin_of(call.host.oidc_issuer); call.host.oidc_client)
    links.push_back(link("/sign-in/oidc?" + encode_fields(query),
                         "Sign in with " + origin.substr(origin.find("//") + 2)));
  return links;
}

Response sign_in_page(const Call& call, std::string_view problem, int status) {
  return page(call, "Sign in", "sign_in_page",
              {{"problem", prose(problem)},
               {"next", next_path(call)},
               {"providers", provider_links(call, {{"next", next_path(call)}})}},
              status);
}

hosting::Visit visit_of(const Call& call, const std::string& provider, std::string secret) {
  const auto known = from_name<hosting::Provider>(provider);
  if (!known) throw Refusal(404, "There is no such provider.");
  return {*known, std::move(secret), call.own_url() + "/signed-in"};
}

/// Empty if they have none, and may not make one.
std::optional<store::Id> find_place(const Call& call, const hosting::Identity& identity,
                                    const std::string& invitation) {
  const store::Token place{.name = identity.name, .created = current_time(), .person = identity.person};
  const std::string unknowable = digest_of(hosting::new_secret());
  if (!invitation.empty()) {
    const auto accepted = call.store.accept_invitation(digest_of(invitation), place, unknowable);
    if (!accepted) throw Refusal(404, invitation_is_gone);
    return accepted;
  }
  if (const auto places = call.store.list_places(identity.person); !places.empty()) return places.back().id;
  return call.store.is_sign_up_open() ? call.store.sign_up(place, unknowable, hosting::usual_quota)
                                      : std::nullopt;
}

}  // namespace

Response sign_in_form(const Call& call) {
  return sign_in_page(call, "", 200);
}

Response sign_in(const Call& call) {
  const Viewer viewer{call.store.find_token(digest_of(call.text("token").value_or("")))};
  if (!viewer.token) return sign_in_page(call, "This token is unknown, or was revoked.", 401);
  if (!viewer.meets(Need::reader))
    return sign_in_page(call, "A `ci` token can only upload. Use one that can read.", 403);
  return start_session(call, viewer.token->id, next_path(call));
}

Response invitation(const Call& call) {
  const auto found = call.store.find_invitation(digest_of(call.parameter));
  if (!found) throw Refusal(404, invitation_is_gone);
  return page(
      call, "Invitation", "invitation_page",
      {{"team", call.store.find_team(found->team).value().name},
       {"role", name_of(found->role)},
       {"providers", provider_links(call, {{"invitation", call.parameter}, {"next", "/workloads"}})}});
}

Response visit_provider(const Call& call) {
  // A provider may answer without asking, so another site could otherwise move people into its own team.
  if (const std::string site = call.request.header("sec-fetch-site"); !site.empty() && site != "same-origin")
    return redirect("/sign-in");
  const hosting::Visit visit = visit_of(call, call.parameter, hosting::new_secret());
  const bool connects =
      call.text("connect") && visit.provider == hosting::Provider::github && call.viewer.meets(Need::member);
  const Fields kept{{"provider", call.parameter},
                    {"secret", visit.secret},
                    {"next", next_path(call)},
                    {"invitation", call.text("invitation").value_or("")},
                    {"connects", connects ? std::to_string(call.token().id) : ""}};
  return with_cookie(redirect(hosting::start_visit(call.host, visit, connects)), call, visit_cookie,
                     encode_fields(kept), visit_seconds);
}

Response return_from_provider(const Call& call) {
  Fields kept = decode_fields(cookie_in(call.request, visit_cookie));
  if (kept["secret"].empty())
    return sign_in_page(call, "That took too long, or began in another browser. Try again.", 400);
  const hosting::Visit visit = visit_of(call, kept["provider"], kept["secret"]);
  if (!hosting::is_same_secret(visit.state(), call.text("state").value_or("")))
    return sign_in_page(call, "That answer is not for this browser's latest attempt. Try again.", 400);
  if (!call.text("code")) return sign_in_page(call, "The provider did not allow it.", 403);
  const hosting::Identity identity = hosting::finish_visit(call.host, visit, *call.text("code"));
  if (!kept["connects"].empty()) {
    if (!call.viewer.meets(Need::member) || kept["connects"] != std::to_string(call.token().id))
      return sign_in_page(call, "You signed out or changed teams meanwhile, so GitHub was not connected.",
                          403);
    hosting::connect_github(call.host, call.token().id, identity.access_token);
    return redirect("/github");
  }
  const auto place = find_place(call, identity, kept["invitation"]);
  if (!place)
    return sign_in_page(
        call,
        "You are in no team, and cannot sign up here. Ask an admin for an invitation, and open its link.",
        403);
  return start_session(call, *place, own_path(kept["next"]) == "/" ? "/workloads" : kept["next"]);
}

Response change_own_team(const Call& call) {
  const std::vector<store::Token> places = call.store.list_places(call.token().person.value_or(""));
  const auto place = std::ranges::find(places, call.id(), &store::Token::team);
  if (place == places.end()) call.refuse_as_absent();
  return start_session(call, place->id, "/workloads");
}

Response sign_out(const Call& call) {
  call.store.remove_session(digest_of(call.viewer.session));
  return with_cookie(redirect("/sign-in"), call, session_cookie, "", 0);
}

}  // namespace kernel_gate::dashboard::pages
