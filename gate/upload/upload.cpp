#include "gate/upload/upload.hpp"

#include <fmt/format.h>

#include "gate/result/report_json.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/backend.hpp"
#include "gate/system/environment.hpp"
#include "gate/system/json_text.hpp"

namespace kernel_gate {
namespace {

// With GitHub's share, under 30 s.
constexpr double patience_seconds = 7;

}  // namespace

void require_dashboard_url(const std::string& url) {
  if (origin_of(url).empty() || url.find_first_of("?# \t\r\n") != std::string::npos)
    throw UsageError("--upload: give the dashboard's URL, as in https://dashboard.example.com.");
  if (origin_of(url).find('@') != std::string::npos)
    throw UsageError(
        "--upload: take the credentials out of the URL, and put the token in KERNEL_GATE_TOKEN.");
}

void upload(Report& report, const std::optional<std::string>& url, bool expects_url) {
  const auto token = environment_variable("KERNEL_GATE_TOKEN");
  if (!url) {
    if (token && expects_url) {
      report.backend_problems.push_back(
          {"A dashboard token was given without a URL, so nothing was uploaded. Set `dashboard-url`."});
    }
    return;
  }
  try {
    Backend dashboard(*url, token.value_or(""), {"Accept: application/json"}, patience_seconds);
    // The result's id lets the dashboard recognise a repeat.
    const std::string answer = dashboard.send("POST", "/api/v1/runs", write_report_json(report)).body;
    if (!answer.empty() && !JsonText(answer).is_object())
      throw BackendError(BackendError::Kind::unreachable, "answered with something that is not JSON");
  } catch (const BackendError& error) {
    const bool refused = error.kind == BackendError::Kind::refused;
    report.backend_problems.push_back({fmt::format("The result was not uploaded: the dashboard {}.{}",
                                                   error.what(), refused ? " Check its URL and token." : ""),
                                       !refused});
  }
}

}  // namespace kernel_gate
