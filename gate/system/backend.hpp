#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "gate/system/http.hpp"

namespace kernel_gate {

/// The message completes "GitHub ...": "answered 403 (Forbidden)".
struct BackendError : std::runtime_error {
  enum class Kind {
    refused,      ///< It answered, and will not do it.
    unreachable,  ///< It is down, slow, rate-limited, or answers nonsense.
    uncertain,    ///< The same, and a request that must not be repeated may have taken effect.
  };

  BackendError(Kind error_kind, const std::string& message, long http_status = 0)
      : std::runtime_error(message), kind(error_kind), status(http_status) {}

  Kind kind;
  long status;  ///< 0 without an answer.
};

enum class Repeatable { no, yes };

/// In seconds. The defaults suit GitHub.
struct BackendPace {
  double longest_request = 10;
  double first_backoff = 0.5;
  double unstated_wait = 60;  ///< After a rate limit that names none.
  double longest_wait = 3600;
};

/// A JSON service that the gate can do without. Its token goes to its own origin and nowhere else.
class Backend {
 public:
  /// `patience_seconds` bounds the time that all its requests and waits take together.
  Backend(std::string url, std::string token, std::vector<std::string> headers, double patience_seconds,
          BackendPace pace = {});

  /// `target` is a path below the service's URL, or a URL that it gave. Retries what may pass, as late as the
  /// service asks. Returns a success, or throws BackendError.
  HttpResponse send(const std::string& method, const std::string& target, const std::string& body = "",
                    Repeatable repeatable = Repeatable::yes,
                    std::function<bool(std::string_view)> wants_more = {});

  /// False, at once, if that would use the patience up.
  bool wait(double seconds);

 private:
  HttpResponse follow_redirects(HttpRequest request);

  std::string url_;
  std::string token_;
  std::vector<std::string> headers_;
  double patience_seconds_;
  BackendPace pace_;
};

/// "https://host:port"; empty unless the URL is http or https.
std::string origin_of(const std::string& url);

}  // namespace kernel_gate
