#pragma once

#include <functional>
#include <string>

namespace kernel_gate::remote {

/// The far side: carries out the orders on standard input, and gives `answer` the questions, until the client
/// hangs up. It returns once it has left nothing behind but its cache.
void serve_client(double timeout_seconds, const std::function<std::string(const std::string&)>& answer);

}  // namespace kernel_gate::remote
