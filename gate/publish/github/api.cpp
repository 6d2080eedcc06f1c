#include "gate/publish/github/api.hpp"

#include <fmt/format.h>

#include <utility>

#include "gate/system/environment.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::github {
namespace {

using Kind = BackendError::Kind;

// With the dashboard's share, under 30 s.
constexpr double gates_patience_seconds = 20;
constexpr double seconds_between_writes = 1;  // GitHub's rule.
constexpr int most_pages = 100;

/// From `<URL>; rel="prev", <URL>; rel="next"`.
std::string next_page(const HttpResponse& response) {
  const auto links = response.headers.find("link");
  if (links == response.headers.end()) return "";
  for (const std::string& link : split(links->second, '<')) {
    const auto end = link.find('>');
    if (link.find("rel=\"next\"", end) != std::string::npos) return link.substr(0, end);
  }
  return "";
}

nlohmann::json parse(const HttpResponse& response,
                     nlohmann::json::value_t type = nlohmann::json::value_t::object) {
  nlohmann::json json = parse_json(response.body);
  if (json.type() != type) throw BackendError(Kind::unreachable, "gave an answer that makes no sense");
  return json;
}

}  // namespace

Api::Api(const Event& event)
    : Api(event.api_url, event.repository, environment_variable("GITHUB_TOKEN").value_or(""),
          gates_patience_seconds) {}

Api::Api(const std::string& url, const std::string& repository, std::string token, double patience_seconds)
    : repository_path_("/repos/" + repository),
      token_(std::move(token)),
      backend_(url, token_, {"Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28"},
               patience_seconds) {}

void Api::require_token() const {
  if (token_.empty()) throw BackendError(Kind::refused, "needs a token, and GITHUB_TOKEN is empty");
}

std::vector<nlohmann::json> Api::list(const std::string& path) {
  require_token();
  std::string target = fmt::format("{}{}{}per_page=100", repository_path_, path,
                                   path.find('?') == std::string::npos ? '?' : '&');
  std::vector<nlohmann::json> items;
  for (int page = 0; !target.empty(); ++page) {
    if (page == most_pages) throw BackendError(Kind::unreachable, "gave pages without end");
    const HttpResponse response = backend_.send("GET", target);
    for (nlohmann::json& item : parse(response, nlohmann::json::value_t::array))
      items.push_back(std::move(item));
    target = next_page(response);
  }
  return items;
}

nlohmann::json Api::get(const std::string& path) {
  require_token();
  return parse(backend_.send("GET", repository_path_ + path));
}

std::optional<nlohmann::json> Api::find(const std::string& path) {
  try {
    return get(path);
  } catch (const BackendError& error) {
    if (error.status != 404) throw;
    return std::nullopt;
  }
}

nlohmann::json Api::write(const std::string& method, const std::string& path, const nlohmann::json& body) {
  require_token();
  if (std::exchange(has_written_, true)) backend_.wait(seconds_between_writes);
  const HttpResponse response = backend_.send(method, repository_path_ + path, dump_json(body),
                                              method == "POST" ? Repeatable::no : Repeatable::yes);
  return response.status == 204 ? nlohmann::json::object() : parse(response);
}

std::string Api::login() {
  try {
    return text_at(parse(backend_.send("GET", "/user")), "/login");
  } catch (const BackendError& error) {
    if (error.kind != Kind::refused) throw;
    return "";
  }
}

std::vector<std::string> Api::latest_repositories() {
  std::vector<std::string> names;
  for (const nlohmann::json& repository :
       parse(backend_.send("GET", "/user/repos?sort=pushed&per_page=100"), nlohmann::json::value_t::array))
    names.push_back(text_at(repository, "/full_name"));
  return names;
}

BackendProblem as_problem(const BackendError& error, std::string_view consequence,
                          std::string_view fix_if_refused) {
  const bool refused = error.kind == Kind::refused;
  return {trim(fmt::format("{}: GitHub {}. {}", consequence, error.what(), refused ? fix_if_refused : "")),
          !refused};
}

}  // namespace kernel_gate::github
