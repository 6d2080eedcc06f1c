#include "gate/dashboard/service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/dashboard/api.hpp"
#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/dashboard/rate_limit.hpp"
#include "gate/dashboard/routes.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {
namespace {

constexpr double sign_ins_a_minute = 30;

/// What all requests share.
struct Door {
  Door(const hosting::Host& its_host, const Traffic& traffic)
      : host(its_host), proxies(traffic.proxies), requests(static_cast<double>(traffic.requests_a_minute)) {}

  const hosting::Host& host;
  std::vector<std::string> proxies;
  RateLimit requests;
  RateLimit sign_ins{sign_ins_a_minute};
  Stopwatch clock;
};

class Exchange {
 public:
  Exchange(const Request& request, Door& door)
      : request_(request),
        call_{request, door.host, door.host.store},
        door_(door),
        path_(request.target.substr(0, request.target.find('?'))),
        is_api_(path_.starts_with("/api/") || path_ == "/health") {}

  Response answer() {
    return *guarded([&] {
      const Route& route = admit();
      is_api_ ? read_api_fields(route) : read_page_fields(route);
      return route.answer(call_);
    });
  }

  std::variant<Response, BodyLimit> admit_body() {
    BodyLimit limit;
    const auto refusal = guarded([&]() -> std::optional<Response> {
      const Route& route = admit();
      limit = route.body_limit();
      const double length = std::strtod(request_.header("content-length").c_str(), nullptr);
      if (length > static_cast<double>(limit.bytes)) throw Refusal(413, limit.complaint);
      if (route.work == Work::workload) {
        call_.host.require_jobs();
        call_.store.find_team(call_.token().team)
            .value()
            .require_room(std::llround(length) - std::int64_t{small_body_bytes});
      }
      return std::nullopt;
    });
    if (refusal) return *refusal;
    return limit;
  }

  [[nodiscard]] bool is_slow() const {
    const std::vector<std::string> path = split(path_, '/');
    return std::ranges::any_of(all_routes(), [&](const Route& route) {
      return route.is_slow() && route.method == request_.method && route.match(path);
    });
  }

 private:
  /// Each proxy adds the address that it was reached from, and what stands before that may be made up.
  [[nodiscard]] std::string client_address() const {
    std::string address = request_.peer;
    std::vector<std::string> earlier = split(replace_all(request_.header("x-forwarded-for"), ";", ","), ',');
    for (; !earlier.empty() && std::ranges::count(door_.proxies, address) > 0; earlier.pop_back())
      address = trim(earlier.back());
    return address.substr(0, 64);
  }

  void take_turn(RateLimit& limit, const std::string& client, std::string_view what) {
    if (request_.is_admitted) return;  // It has had its turn.
    const double wait = std::ceil(limit.take_turn(client, door_.clock.seconds()));
    if (wait == 0) return;
    headers_["Retry-After"] = fmt::format("{:.0f}", wait);
    throw Refusal(429, fmt::format("There have been too many {}. Try again in {:.0f} s.", what, wait));
  }

  const Route& find_route() {
    const std::vector<std::string> path = split(path_, '/');
    std::vector<std::string_view> methods;
    for (const Route& route : all_routes()) {
      const auto parameter = route.match(path);
      if (!parameter) continue;
      call_.parameter = *parameter;
      route_ = &route;
      if (route.method == request_.method) return route;
      methods.push_back(route.method);
    }
    if (methods.empty())
      throw Refusal(404, "There is no such route. The API is described at /api/v1/openapi.json.");
    headers_["Allow"] = fmt::format("{}", fmt::join(methods, ", "));
    throw Refusal(405, fmt::format("This route takes only {}.", headers_["Allow"]));
  }

  void identify(Need need) {
    Viewer& viewer = call_.viewer;
    if (const std::string given = request_.header("authorization");
        lower_case(given).starts_with("bearer ")) {
      viewer.token = call_.store.find_token(digest_of(trim(given.substr(given.find(' ')))));
      if (viewer.token || need == Need::nothing) return;
      take_turn(door_.sign_ins, "wrong token " + client_address(), "unknown tokens");
      throw Refusal(401, "This token is unknown, or was revoked.");
    }
    // A browser sends its cookie unasked, and only forms can prove where they are from.
    if (is_api_ && request_.method != "GET") return;
    const std::string session = cookie_in(request_, session_cookie);
    if (!session.empty()) viewer.token = call_.store.find_session(digest_of(session));
    if (viewer.token) viewer.session = session;
  }

  const Route& admit() {
    const Route& route = find_route();
    identify(route.need);
    if (route.work == Work::sign_in) take_turn(door_.sign_ins, client_address(), "attempts to sign in");
    take_turn(door_.requests,
              call_.viewer.token ? fmt::format("token {}", call_.token().id) : "address " + client_address(),
              "requests");
    if (call_.viewer.meets(route.need)) return route;
    if (!call_.viewer.token) call_.refuse_as_absent();
    if (route.need == Need::server_admin)
      throw Refusal(403, "This takes an admin of the whole first team, who runs the server.");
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

  void read_parts() {
    for (const FormPart& part : read_multipart(request_.header("content-type"), request_.body)) {
      if (part.name != "file") {
        call_.fields[part.name] = part.content.substr(0, small_body_bytes);
      } else if (call_.file || !part.file_name) {
        throw UsageError("'file' takes one file with its name, as `curl -F file=@FILE` sends it.");
      } else {
        call_.file = part;
      }
    }
  }

  [[nodiscard]] Fields query() const {
    return decode_fields(request_.target.substr(std::min(path_.size() + 1, request_.target.size())));
  }

  [[nodiscard]] bool has_parts(const Route& route) const {
    if (route.work != Work::workload) return false;
    if (lower_case(request_.header("content-type")).starts_with("multipart/form-data")) return true;
    if (request_.body.size() <= small_body_bytes) return false;
    throw UsageError("Send a file as multipart/form-data, as `curl -F file=@FILE` does.");
  }

  void read_page_fields(const Route& route) {
    if (has_parts(route))
      read_parts();
    else
      call_.fields = request_.method == "GET" ? query() : decode_fields(request_.body);
    if (request_.method != "GET") require_own_form(route);
  }

  void read_api_fields(const Route& route) {
    call_.fields = query();
    if (has_parts(route))
      read_parts();
    else if (request_.method != "GET" && !route.fields.empty())
      call_.fields.merge(read_json_fields(request_.body));
    for (const auto& [name, value] : call_.fields) {
      if (std::ranges::count(route.fields, name) == 0 && route.need != Need::nothing)
        throw UsageError(fmt::format("This route does not take '{}'. {}", name,
                                     route.fields.empty() ? "" : suggest(name, route.fields)));
    }
  }

  Response failure(int status, const std::string& cause) {
    // Not the path, which can hold an invitation's secret.
    const std::string_view pattern = route_ != nullptr ? route_->pattern : "";
    if (status >= 500) call_.host.log(fmt::format("{} {}: {}", request_.method, pattern, cause));
    Response response = is_api_ ? api::failure(status, cause) : pages::failure(call_, status, cause);
    response.headers.merge(headers_);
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
    } catch (const store::OverQuota& error) {
      response = failure(error.kind == store::OverQuota::Kind::storage ? 413 : 429, error.what());
    } catch (const BackendError& error) {
      const bool is_refused = error.kind == BackendError::Kind::refused;
      const bool is_sign_in = route_ != nullptr && route_->work == Work::sign_in;
      response = failure(is_refused ? 400 : 502,
                         fmt::format("{} {}. {}", is_sign_in ? "The provider" : "GitHub", error.what(),
                                     is_refused ? "Check what your account may do there, or connect it again."
                                                : "Try again."));
    } catch (const store::StoreError& error) {
      response = store_failure(error);
    } catch (const std::exception& error) {
      response = failure(500, fmt::format("The server failed: {}.", error.what()));
    }
    if (!response) return response;
    response->headers.insert(
        {{"Cache-Control", "no-store"},
         {"Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
          "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
         {"Referrer-Policy", "same-origin"},
         {"X-Content-Type-Options", "nosniff"}});
    return response;
  }

  const Request& request_;
  Call call_;
  Door& door_;
  std::string path_;
  const Route* route_ = nullptr;
  bool is_api_;
  std::map<std::string, std::string> headers_;  ///< For a refusal.
};

}  // namespace

Service make_service(const hosting::Host& host, const Traffic& traffic) {
  const auto door = std::make_shared<Door>(host, traffic);
  return {[door](const Request& request) { return Exchange(request, *door).answer(); },
          [door](const Request& request) { return Exchange(request, *door).admit_body(); },
          [door](const Request& request) { return Exchange(request, *door).is_slow(); }, api::failure};
}

}  // namespace kernel_gate::dashboard
