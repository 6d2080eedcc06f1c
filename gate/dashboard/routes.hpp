#pragma once

#include "gate/dashboard/call.hpp"

namespace kernel_gate::dashboard {

/// What a route needs of the server, beyond the database.
enum class Work {
  plain,
  outside,   ///< It waits for GitHub.
  sign_in,   ///< It checks a secret, and may wait for a provider.
  result,    ///< Its body is a result.
  workload,  ///< Its body may be a file.
  webhook,
};

struct Route {
  std::string_view method;
  std::string_view pattern;
  Need need;
  Response (*answer)(const Call&);
  std::vector<std::string_view> fields;  ///< The API takes no others, so that a misspelt one is not ignored.
  Work work = Work::plain;

  /// The part of `path` that stands for {id}, or else its last. Empty if the route has another path.
  [[nodiscard]] std::optional<std::string> match(const std::vector<std::string>& path) const;
  [[nodiscard]] BodyLimit body_limit() const;
  [[nodiscard]] bool is_slow() const { return work != Work::plain && work != Work::result; }
};

const std::vector<Route>& all_routes();

}  // namespace kernel_gate::dashboard
