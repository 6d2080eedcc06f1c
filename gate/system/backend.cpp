#include "gate/system/backend.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <optional>

#include "gate/system/interrupt.hpp"
#include "gate/system/json.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

using Kind = BackendError::Kind;

constexpr int most_attempts = 4;
constexpr int most_redirects = 3;

std::string header(const HttpResponse& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

/// How long a rate limit asks to be left alone; empty if the answer is not one.
std::optional<double> rate_limit_wait(const HttpResponse& response, double unstated_wait_seconds) {
  if (response.status != 403 && response.status != 429) return std::nullopt;
  if (response.headers.contains("retry-after")) return response.retry_after;
  if (header(response, "x-ratelimit-remaining") == "0") {
    return std::strtod(header(response, "x-ratelimit-reset").c_str(), nullptr) -
           static_cast<double>(std::time(nullptr)) + 1;
  }
  const bool is_limit = response.status == 429 || response.body.find("rate limit") != std::string::npos;
  return is_limit ? std::optional(unstated_wait_seconds) : std::nullopt;
}

/// GitHub's "Validation Failed" has its cause in these, as sentences or as a field and a code.
std::string list_causes(const std::vector<nlohmann::json>& errors) {
  std::string causes;
  for (const nlohmann::json& error : errors) {
    std::string cause = text_at(error) + text_at(error, "/message");
    if (cause.empty()) cause = trim(text_at(error, "/field") + " " + text_at(error, "/code"));
    if (!cause.empty()) causes += (causes.empty() ? ": " : "; ") + cause;
  }
  return causes;
}

std::string describe(const HttpResponse& response) {
  if (response.status == 0) return fmt::format("did not answer ({})", response.error);
  constexpr std::size_t longest_quote = 240;
  const nlohmann::json json = parse_json(response.body);
  const std::string said = redact(text_at(json, "/message") + text_at(json, "/error/message") +
                                  text_at(json, "/error") + list_causes(items_at(json, "/errors")))
                               .substr(0, longest_quote);
  return fmt::format("answered {}{}", response.status, said.empty() ? "" : " (" + said + ")");
}

}  // namespace

std::string origin_of(const std::string& url) {
  const std::string lower = lower_case(url);
  if (!lower.starts_with("http://") && !lower.starts_with("https://")) return "";
  const std::string origin = lower.substr(0, lower.find('/', lower.find("//") + 2));
  return origin.ends_with('/') ? "" : origin;
}

Backend::Backend(std::string url, std::string token, std::vector<std::string> headers,
                 double patience_seconds, BackendPace pace)
    : url_(std::move(url)),
      token_(std::move(token)),
      headers_(std::move(headers)),
      patience_seconds_(patience_seconds),
      pace_(pace) {
  while (url_.ends_with('/')) url_.pop_back();
  token_ = trim(token_);
  if (std::ranges::none_of(headers_,
                           [](const std::string& line) { return line.starts_with("Content-Type:"); }))
    headers_.emplace_back("Content-Type: application/json");
  if (!token_.empty()) headers_.push_back("Authorization: Bearer " + token_);
}

HttpResponse Backend::send(const std::string& method, const std::string& target, const std::string& body,
                           Repeatable repeatable, std::function<bool(std::string_view)> wants_more) {
  if (origin_of(url_).empty()) throw BackendError(Kind::refused, "has no http or https URL");
  if (token_.find_first_of("\r\n") != std::string::npos)
    throw BackendError(Kind::refused, "was not asked, because its token has several lines");
  const HttpRequest request{method, target.starts_with('/') ? url_ + target : target, headers_, body,
                            std::move(wants_more)};

  double backoff = pace_.first_backoff;
  for (int attempt = 1;; ++attempt, backoff *= 2) {
    HttpResponse response = follow_redirects(request);
    if (response.status >= 200 && response.status < 300) return response;
    const auto asked_wait = rate_limit_wait(response, pace_.unstated_wait);
    const bool may_pass = response.status == 0 || response.status == 408 || response.status >= 500;
    if (!asked_wait && !may_pass) throw BackendError(Kind::refused, describe(response), response.status);
    const double seconds = std::max(backoff, asked_wait.value_or(response.retry_after));
    const bool has_waited = attempt < most_attempts && seconds <= pace_.longest_wait && wait(seconds);
    if (!has_waited) throw BackendError(Kind::unreachable, describe(response), response.status);
    if (!asked_wait && repeatable == Repeatable::no) throw BackendError(Kind::uncertain, describe(response));
  }
}

HttpResponse Backend::follow_redirects(HttpRequest request) {
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    if (origin_of(request.url) != origin_of(url_))
      throw BackendError(Kind::unreachable, "pointed to another host, which is not given the token");
    if (patience_seconds_ <= 0) return {.error = "it was too slow"};
    const Stopwatch sending;
    HttpResponse response = send_once(request, std::min(patience_seconds_, pace_.longest_request));
    patience_seconds_ -= sending.seconds();
    if (response.redirect.empty()) return response;
    request.url = response.redirect;
  }
  throw BackendError(Kind::unreachable, "redirects without end");
}

bool Backend::wait(double seconds) {
  if (!(seconds < patience_seconds_)) return false;
  patience_seconds_ -= seconds;
  for (const Stopwatch waiting; waiting.seconds() < seconds; usleep(20'000)) throw_if_interrupted();
  return true;
}

}  // namespace kernel_gate
