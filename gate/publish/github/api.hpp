#pragma once

#include <string>
#include <vector>

#include "gate/publish/github/event.hpp"
#include "gate/result/report.hpp"
#include "gate/system/backend.hpp"

namespace kernel_gate::github {

/// The REST API, with the token in GITHUB_TOKEN. Paths start below the event's repository. Every request
/// throws BackendError if it fails, and all of them share one limit on time.
class Api {
 public:
  explicit Api(const Event& event);
  /// `repository` is "owner/name".
  Api(const std::string& url, const std::string& repository, std::string token, double patience_seconds);

  /// One object.
  nlohmann::json get(const std::string& path);
  /// The same, but empty if GitHub answers 404.
  std::optional<nlohmann::json> find(const std::string& path);
  /// Every page.
  std::vector<nlohmann::json> list(const std::string& path);
  /// A POST is not repeated if it may have arrived.
  nlohmann::json write(const std::string& method, const std::string& path, const nlohmann::json& body);
  /// Whose token it is; empty for an app's, such as a workflow's own, which may not ask.
  std::string login();
  /// The hundred that the token can reach and that were pushed to last, as "owner/name".
  std::vector<std::string> latest_repositories();

 private:
  void require_token() const;

  std::string repository_path_;
  std::string token_;
  Backend backend_;
  bool has_written_ = false;
};

/// "`consequence`: GitHub answered 403 (...). `fix_if_refused`"
BackendProblem as_problem(const BackendError& error, std::string_view consequence,
                          std::string_view fix_if_refused);

}  // namespace kernel_gate::github
