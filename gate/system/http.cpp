#include "gate/system/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "gate/system/interrupt.hpp"
#include "gate/system/shared_library.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

// A page of a hundred comments of the greatest length fits.
constexpr std::size_t largest_body_bytes = std::size_t{32} << 20U;
constexpr std::size_t most_headers = 500;
constexpr long keep_alive_seconds = 30;

void* open_curl() {
  // The second comes with git on Debian and Ubuntu.
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    if (void* library = dlopen(name, RTLD_NOW)) return library;
  }
  throw std::runtime_error("libcurl is not installed");
}

#define CURL_FUNCTION(name) find_function<decltype(name)>(open_curl(), #name)

struct Download {
  const HttpRequest& request;
  HttpResponse response;
  bool has_enough = false;
};

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* target) {
  auto& [request, response, has_enough] = *static_cast<Download*>(target);
  response.body.append(data, size);
  has_enough = request.wants_more && !request.wants_more(response.body);
  return has_enough || response.body.size() > largest_body_bytes ? 0 : size;
}

std::size_t take_header(char* data, std::size_t /*one*/, std::size_t size, void* response) {
  auto& headers = static_cast<HttpResponse*>(response)->headers;
  const std::string_view line(data, size);
  if (const auto colon = line.find(':'); colon != std::string_view::npos)
    headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
  return headers.size() > most_headers ? 0 : size;
}

int stop_if_interrupted(void* /*unused*/, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                        curl_off_t /*sent*/) {
  try {
    throw_if_interrupted();
    return 0;
  } catch (const Interrupted&) {
    return 1;
  }
}

HttpResponse perform(const HttpRequest& request, double limit_seconds) {
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(CURL_FUNCTION(curl_easy_init)(),
                                                      CURL_FUNCTION(curl_easy_cleanup));
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, CURL_FUNCTION(curl_slist_free_all));
  const auto add_header = [&](const std::string& header) {
    headers.reset(CURL_FUNCTION(curl_slist_append)(headers.release(), header.c_str()));
  };
  std::ranges::for_each(request.headers, add_header);
  add_header("Expect:");

  Download download{request};
  HttpResponse& response = download.response;
  const auto set = [&](CURLoption option, auto value) {
    CURL_FUNCTION(curl_easy_setopt)(handle.get(), option, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "kernel-gate");
  set(CURLOPT_NOSIGNAL, 1L);
  // A model may think for minutes, and gateways drop a connection that is silent for so long.
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, keep_alive_seconds);
  set(CURLOPT_TCP_KEEPINTVL, keep_alive_seconds);
  set(CURLOPT_TIMEOUT_MS, std::max(1L, static_cast<long>(limit_seconds * 1000)));
#if LIBCURL_VERSION_NUM >= 0x075700
  set(CURLOPT_QUICK_EXIT, 1L);  // Or a timeout still waits for a name server that hangs.
#endif
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &download);
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, &response);
  set(CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
  set(CURLOPT_NOPROGRESS, 0L);
  if (request.method != "GET") {
    set(CURLOPT_POSTFIELDS, request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }

  if (request.wants_more) request.wants_more("");
  const CURLcode code = CURL_FUNCTION(curl_easy_perform)(handle.get());
  throw_if_interrupted();
  if (code == CURLE_WRITE_ERROR && !download.has_enough) return {.error = "its answer is too large"};
  if (code != CURLE_OK && !download.has_enough) return {.error = CURL_FUNCTION(curl_easy_strerror)(code)};

  const auto get = [&](CURLINFO info, auto value) {
    CURL_FUNCTION(curl_easy_getinfo)(handle.get(), info, &value);
    return value;
  };
  response.status = get(CURLINFO_RESPONSE_CODE, 0L);
  response.retry_after = static_cast<double>(get(CURLINFO_RETRY_AFTER, curl_off_t{0}));
  if (const char* target = get(CURLINFO_REDIRECT_URL, static_cast<char*>(nullptr)))
    response.redirect = target;
  return std::move(response);
}

}  // namespace

HttpResponse send_once(const HttpRequest& request, double limit_seconds) {
  try {
    return perform(request, limit_seconds);
  } catch (const std::runtime_error& error) {
    return {.error = error.what()};
  }
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("-._~").find(letter) != std::string::npos;
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

Fields decode_fields(std::string_view encoded) {
  Fields fields;
  for (const std::string& pair : split(replace_all(std::string(encoded), "+", " "), '&')) {
    const auto equals = pair.find('=');
    const std::string name = percent_decoded(pair.substr(0, equals));
    const std::string value = equals == std::string::npos ? "" : percent_decoded(pair.substr(equals + 1));
    if (name.ends_with("[]"))
      fields[name.substr(0, name.size() - 2)] += value + " ";
    else
      fields[name] = value;
  }
  return fields;
}

std::string encode_fields(const Fields& fields) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) pairs.push_back(percent_encoded(name) + "=" + percent_encoded(value));
  }
  return fmt::format("{}", fmt::join(pairs, "&"));
}

std::string percent_decoded(std::string text) {
  std::size_t length = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char* digits = text.data() + index + 1;
    unsigned char byte = 0;
    const bool is_escape = text[index] == '%' && index + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    text[length++] = is_escape ? static_cast<char>(byte) : text[index];
    if (is_escape) index += 2;
  }
  return text.substr(0, length);
}

}  // namespace kernel_gate
