#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kernel_gate {

struct HttpRequest {
  std::string method;
  std::string url;                   ///< http or https.
  std::vector<std::string> headers;  ///< "Name: value"
  std::string body;
  /// Hears the body so far, from an empty one at the start of each attempt. If it gives false, that is taken
  /// for the whole.
  std::function<bool(std::string_view)> wants_more;
};

struct HttpResponse {
  long status = 0;  ///< 0 if no whole answer came; `error` then says why.
  std::string error;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::string body;
  std::string redirect;    ///< Absolute. It is never followed here.
  double retry_after = 0;  ///< Seconds, from either form of that header.
};

/// One attempt. libcurl is opened on first use, so that the gate runs without it wherever it sends nothing.
/// Throws Interrupted after Ctrl-C.
HttpResponse send_once(const HttpRequest& request, double limit_seconds);

/// For one value in a query.
std::string percent_encoded(std::string_view text);

using Fields = std::map<std::string, std::string>;

/// A query or a form. A stray % stays as it is. The values of `name[]` are gathered under `name`, with
/// spaces.
Fields decode_fields(std::string_view encoded);
/// The reverse, for those that are not empty.
std::string encode_fields(const Fields& fields);

/// A `%` that starts no escape stays. libcurl has both of these, but it may not be installed.
std::string percent_decoded(std::string text);

}  // namespace kernel_gate
