#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace kernel_gate::dashboard {

/// Any request may have so long a body; a longer one must be admitted first.
inline constexpr std::size_t small_body_bytes = std::size_t{64} << 10U;

struct BodyLimit {
  std::size_t bytes = small_body_bytes;
  std::string complaint = "Only an upload may have a body over 64 KiB.";
};

struct Request {
  std::string method;  ///< HEAD arrives as GET.
  std::string target;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::string body;
  std::string peer;          ///< Its IP address.
  bool is_admitted = false;  ///< Service::admit_body has let it in.

  /// Empty if it is absent.
  [[nodiscard]] std::string header(const std::string& name) const;
};

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> headers;
};

/// Any thread may call these, and they must not throw.
struct Service {
  std::function<Response(const Request&)> answer;
  /// Asked before a long or chunked body is read. A response refuses it.
  std::function<std::variant<Response, BodyLimit>(const Request&)> admit_body;
  /// Whether the answer waits for another service or program. It must itself be quick.
  std::function<bool(const Request&)> is_slow;
  /// For what is no request, or is past a limit.
  std::function<Response(int status, const std::string& cause)> complain;
};

struct Address {
  std::string host;
  std::string port;  ///< "0" for any that is free.
};

/// Waits for clients on one thread and answers on others, so that a slow one keeps nobody waiting. After
/// SIGINT or SIGTERM it finishes the answers that it has begun, and returns. Throws UsageError if it cannot
/// listen.
void serve_http(const Address& address, const Service& service,
                const std::function<void(int port, bool is_loopback)>& on_listening);

}  // namespace kernel_gate::dashboard
