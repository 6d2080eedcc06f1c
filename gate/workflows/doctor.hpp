#pragma once

#include <string>
#include <vector>

#include "gate/plan/request.hpp"
#include "gate/result/vocabulary.hpp"
#include "gate/system/progress.hpp"

namespace kernel_gate {

struct Diagnosis {
  std::string subject;
  Outcome outcome = Outcome::pass;  ///< `warn`: something optional is missing. `fail`: `run` cannot work.
  std::string finding;              ///< With the fix, if one is needed.
};

struct Checkup {
  std::vector<Diagnosis> diagnoses;
  std::vector<std::string> runner_labels;  ///< For a self-hosted runner on this machine.
};

/// What the repository and this machine, or the request's runners, can run, found by trying it.
Checkup diagnose(const Request& request, Progress& progress);

/// A runner's part in that.
std::string examine_for_client(const std::string& question);

}  // namespace kernel_gate
