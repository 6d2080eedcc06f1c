#pragma once

#include "gate/dashboard/http_server.hpp"
#include "gate/store/store.hpp"

namespace kernel_gate::dashboard {

/// The pages and the API. `log` is told of the server's own failures, from any thread.
Service make_service(store::Store& store, const std::function<void(const std::string&)>& log);

}  // namespace kernel_gate::dashboard
