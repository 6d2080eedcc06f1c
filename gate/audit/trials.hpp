#pragma once

#include "gate/audit/bout.hpp"

namespace kernel_gate::audit {

/// What a row's untimed checks work with.
struct Court {
  Workers& workers;  ///< Loaded. A reference that dies of other inputs is replaced.
  Oracle& oracle;
  Oracle::Start start_reference;
  const Cell& cell;
  RowAudit& audit;
  std::function<void(const std::string&)> announce;  ///< Hears what is being tried.
};

/// The checks of correctness that need no timing. Throws WorkerFailed at the first fault of either side.
void hold_trials(const Court& court);

}  // namespace kernel_gate::audit
