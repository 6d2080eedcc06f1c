#include "gate/dashboard/routes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/dashboard/api.hpp"
#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {
namespace {

using Log = std::function<void(const std::string&)>;

struct Route {
  std::string_view method;
  std::string_view pattern;
  Need need;
  Response (*answer)(const Call&);
  std::vector<std::string_view> fields;  ///< The API takes no others, so that a misspelt one is not ignored.
};

const std::vector<Route>& all_routes() {
  static const std::vector<Route> routes{
      {"GET", "/health", Need::nothing, api::health},
      {"GET", "/api/v1/openapi.json", Need::nothing, pages::asset},
      {"POST", "/api/v1/runs", Need::uploader, api::add_run},
      {"GET",
       "/api/v1/runs",
       Need::visitor,
       api::list_runs,
       {"repository", "branch", "pull_request", "outcome", "limit", "cursor"}},
      {"GET", "/api/v1/runs/{id}", Need::visitor, api::get_run},
      {"DELETE", "/api/v1/runs/{id}", Need::admin, api::remove_run},
      {"POST", "/api/v1/jobs", Need::uploader, api::put_job},
      {"GET", "/api/v1/jobs", Need::reader, api::list_jobs, {"repository", "limit", "cursor"}},
      {"GET", "/api/v1/jobs/{id}", Need::reader, api::get_job},
      {"DELETE", "/api/v1/jobs/{id}", Need::admin, api::remove_job},
      {"GET", "/api/v1/repositories", Need::visitor, api::list_repositories, {"limit", "cursor"}},
      {"PATCH", "/api/v1/repositories/{id}", Need::admin, api::change_repository, {"public"}},
      {"GET", "/api/v1/series", Need::visitor, api::list_series, {"repository", "limit", "cursor"}},
      {"GET", "/api/v1/series/{id}", Need::visitor, api::get_series, {"limit", "cursor"}},
      {"GET",
       "/api/v1/series/{id}/measurements",
       Need::visitor,
       api::list_measurements,
       {"format", "limit", "cursor"}},
      {"GET", "/api/v1/runners", Need::reader, api::list_runners, {"limit", "cursor"}},
      {"PATCH", "/api/v1/runners/{id}", Need::admin, api::change_runner, {"price_per_hour"}},
      {"GET", "/api/v1/tokens", Need::admin, api::list_tokens, {"limit", "cursor"}},
      {"POST", "/api/v1/tokens", Need::admin, api::add_token, {"role", "name", "repository"}},
      {"DELETE", "/api/v1/tokens/{id}", Need::admin, api::remove_token},

      {"GET", "/assets/{id}", Need::nothing, pages::asset},
      {"GET", "/sign-in", Need::nothing, pages::sign_in_form},
      {"POST", "/sign-in", Need::nothing, pages::sign_in},
      {"POST", "/sign-out", Need::reader, pages::sign_out},
      {"GET", "/", Need::visitor, pages::repositories},
      {"GET", "/repositories/{id}", Need::visitor, pages::repository},
      {"POST", "/repositories/{id}", Need::admin, pages::change_repository},
      {"GET", "/runs", Need::visitor, pages::runs},
      {"GET", "/runs/{id}", Need::visitor, pages::run},
      {"GET", "/series/{id}", Need::visitor, pages::series},
      {"GET", "/jobs", Need::reader, pages::jobs},
      {"GET", "/jobs/{id}", Need::reader, pages::job},
      {"GET", "/runners", Need::reader, pages::runners},
      {"POST", "/runners/{id}", Need::admin, pages::change_runner},
      {"GET", "/tokens", Need::admin, pages::tokens},
      {"POST", "/tokens", Need::admin, pages::add_token},
      {"POST", "/tokens/{id}/revoke", Need::admin, pages::remove_token},
  };
  return routes;
}

/// The last part of the path, or the one that stands for {id}. Empty if the route has another path.
std::optional<std::string> match(std::string_view pattern, const std::vector<std::string>& path) {
  const std::vector<std::string> parts = split(pattern, '/');
  if (!std::ranges::equal(parts, path, [](const std::string& part, const std::string& given) {
        return part == "{id}" || part == given;
      }))
    return std::nullopt;
  const auto place = std::min(std::ranges::find(parts, "{id}") - parts.begin(), std::ssize(path) - 1);
  return path.empty() ? "" : *(path.begin() + place);
}

class Exchange {
 public:
  Exchange(const Request& request, store::Store& store, const Log& log)
      : request_(request),
        call_{request, store},
        log_(log),
        path_(request.target.substr(0, request.target.find('?'))),
        is_api_(path_.starts_with("/api/") || path_ == "/health") {}

  Response answer() {
    return *guarded([&] {
      const Route& route = admit();
      read_fields(route);
      return route.answer(call_);
    });
  }

  std::optional<Response> refuse_body() {
    return guarded([&]() -> std::optional<Response> {
      if (admit().need != Need::uploader)
        throw Refusal(413, "Only an upload may have a body over 64 KiB, or a chunked one.");
      return std::nullopt;
    });
  }

 private:
  const Route& find_route() {
    const std::vector<std::string> path = split(path_, '/');
    std::vector<std::string_view> methods;
    for (const Route& route : all_routes()) {
      const auto parameter = match(route.pattern, path);
      if (!parameter) continue;
      call_.parameter = *parameter;
      if (route.method == request_.method) return route;
      methods.push_back(route.method);
    }
    if (methods.empty())
      throw Refusal(404, "There is no such route. The API is described at /api/v1/openapi.json.");
    allowed_ = fmt::format("{}", fmt::join(methods, ", "));
    throw Refusal(405, fmt::format("This route takes only {}.", allowed_));
  }

  void identify(Need need) {
    Viewer& viewer = call_.viewer;
    if (const std::string given = request_.header("authorization");
        lower_case(given).starts_with("bearer ")) {
      viewer.token = call_.store.find_token(digest_of(trim(given.substr(given.find(' ')))));
      if (!viewer.token && need != Need::nothing)
        throw Refusal(401, "This token is unknown, or was revoked.");
      return;
    }
    // A browser sends its cookie unasked, and only forms can prove where they are from.
    if (is_api_ && request_.method != "GET") return;
    const std::string session = session_in(request_);
    if (!session.empty()) viewer.token = call_.store.find_session(digest_of(session));
    if (viewer.token) viewer.session = session;
  }

  const Route& admit() {
    const Route& route = find_route();
    identify(route.need);
    if (call_.viewer.meets(route.need)) return route;
    if (!call_.viewer.token) call_.refuse_as_absent();
    std::vector<const char*> roles;
    for (const char* role : Names<Role>::all) {
      if (Viewer{store::Token{.role = *from_name<Role>(role)}}.meets(route.need)) roles.push_back(role);
    }
    throw Refusal(403, fmt::format("This token's role is `{}`, and this takes `{}`.",
                                   name_of(call_.viewer.token->role), fmt::join(roles, "` or `")));
  }

  void require_own_form(const Route& route) const {
    const std::string site = request_.header("sec-fetch-site");
    const std::string origin = request_.header("origin");
    const bool is_own = site.empty() ? origin.empty() || origin.ends_with("://" + request_.header("host"))
                                     : site == "same-origin";
    const bool needs_key = !call_.viewer.session.empty() && route.need != Need::nothing;
    if (!is_own || (needs_key && !call_.viewer.has_form_key(call_.text("form_key").value_or(""))))
      throw Refusal(403, "This form did not come from this dashboard's own page. Load the page again.");
  }

  void read_fields(const Route& route) {
    call_.fields = decode_fields(request_.target.substr(std::min(path_.size() + 1, request_.target.size())));
    const bool changes = request_.method != "GET";
    if (!is_api_) {
      if (!changes) return;
      call_.fields = decode_fields(request_.body);
      return require_own_form(route);
    }
    if (changes && !route.fields.empty()) call_.fields.merge(read_json_fields(request_.body));
    for (const auto& [name, value] : call_.fields) {
      if (std::ranges::count(route.fields, name) == 0 && route.need != Need::nothing)
        throw UsageError(fmt::format("This route does not take '{}'. {}", name,
                                     route.fields.empty() ? "" : suggest(name, route.fields)));
    }
  }

  Response failure(int status, const std::string& cause) {
    if (status >= 500) log_(fmt::format("{} {}: {}", request_.method, path_, cause));
    Response response = is_api_ ? api::failure(status, cause) : pages::failure(call_, status, cause);
    if (!allowed_.empty()) response.headers["Allow"] = allowed_;
    return response;
  }

  Response store_failure(const store::StoreError& error) {
    if (error.kind == store::StoreError::Kind::full)
      return failure(
          507,
          fmt::format("The server's disk is full or failing ({}), so nothing was stored. Free some space.",
                      error.what()));
    return failure(error.kind == store::StoreError::Kind::busy ? 503 : 500,
                   fmt::format("The database failed: {}.", error.what()));
  }

  std::optional<Response> guarded(const std::function<std::optional<Response>()>& action) {
    std::optional<Response> response;
    try {
      response = action();
    } catch (const Refusal& refusal) {
      response = failure(refusal.status, refusal.what());
    } catch (const UsageError& error) {
      response = failure(400, error.what());
    } catch (const store::StoreError& error) {
      response = store_failure(error);
    } catch (const std::exception& error) {
      response = failure(500, fmt::format("The server failed: {}.", error.what()));
    }
    if (!response) return response;
    response->headers.insert({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy",
                               "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
                               "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
                              {"Referrer-Policy", "same-origin"},
                              {"X-Content-Type-Options", "nosniff"}});
    return response;
  }

  const Request& request_;
  Call call_;
  const Log& log_;
  std::string path_;
  bool is_api_;
  std::string allowed_;  ///< The methods, if the request's is not among them.
};

}  // namespace

Service make_service(store::Store& store, const Log& log) {
  return {[&store, log](const Request& request) { return Exchange(request, store, log).answer(); },
          [&store, log](const Request& request) { return Exchange(request, store, log).refuse_body(); },
          api::failure};
}

}  // namespace kernel_gate::dashboard
