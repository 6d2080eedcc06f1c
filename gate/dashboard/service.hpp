#pragma once

#include "gate/dashboard/http_server.hpp"
#include "gate/hosting/host.hpp"

namespace kernel_gate::dashboard {

struct Traffic {
  /// For each token or person, and for each address without one.
  std::int64_t requests_a_minute = 1200;
  /// Addresses whose X-Forwarded-For is believed.
  std::vector<std::string> proxies{"127.0.0.1", "::1"};
};

/// The pages and the API.
Service make_service(const hosting::Host& host, const Traffic& traffic);

}  // namespace kernel_gate::dashboard
