#pragma once

#include <string>
#include <vector>

#include "gate/pipeline/request.hpp"

namespace kernel_gate {

struct Diagnosis {
  std::string subject;
  Outcome outcome = Outcome::pass;  ///< `warn`: something optional is missing. `fail`: `run` cannot work.
  std::string finding;              ///< With the fix, if one is needed.
};

/// What this machine and repository can run, found by trying it.
std::vector<Diagnosis> diagnose(const Request& request);

}  // namespace kernel_gate
