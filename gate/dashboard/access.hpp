#pragma once

#include "gate/hosting/host.hpp"

// Who may do what.
namespace kernel_gate::dashboard {

/// A request that gets this status and no service. The message gives the cause and the fix.
struct Refusal : std::runtime_error {
  Refusal(int http_status, const std::string& message) : std::runtime_error(message), status(http_status) {}

  int status;
};

/// What a route asks of its caller.
enum class Need {
  nothing,
  visitor,  ///< A reader, or nobody, who then sees public repositories alone.
  reader,
  uploader,
  member,
  admin,
  server_admin,  ///< An admin of the whole first team.
};

struct Viewer {
  std::optional<store::Token> token;
  std::string session;  ///< The cookie's secret, if that is how the token is known.

  [[nodiscard]] bool meets(Need need) const;
  /// Whether the token is for this repository of its team. No name stands for all of the team's work.
  [[nodiscard]] bool covers(const std::optional<std::string>& repository) const;
  [[nodiscard]] bool owns(const store::Repository& repository) const;
  [[nodiscard]] bool can_read(const store::Repository& repository) const;
  [[nodiscard]] bool administers(const std::optional<std::string>& repository) const;
  /// Only the first team's can be public, since every visitor then sees them.
  [[nodiscard]] bool can_publish(const store::Repository& repository) const;
  /// What this session's forms must carry.
  [[nodiscard]] std::string form_key() const;
  [[nodiscard]] bool has_form_key(const std::string& given) const;
};

using hosting::digest_of;

struct IssuedToken {
  store::Token token;
  std::string secret;
};

/// Throws UsageError for an unfit name.
IssuedToken issue_token(store::Store& store, store::Token token);

/// Throws UsageError unless it is one line of 1 to `most_bytes` bytes.
void require_name(std::string_view what, const std::string& name, std::size_t most_bytes = 255);

}  // namespace kernel_gate::dashboard
