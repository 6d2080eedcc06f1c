#pragma once

#include <stdexcept>

namespace kernel_gate {

/// Wrong usage, configuration or set-up: exit status 2. The message gives the cause and the fix.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kernel_gate
