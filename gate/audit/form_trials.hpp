#pragma once

#include "gate/audit/dimensions.hpp"
#include "gate/audit/trials.hpp"

// The checks on inputs of other batch sizes, sizes and strides.
namespace kernel_gate::audit {

/// What can be changed about a row's inputs.
struct Latitude {
  Fixed fixed;
  bool is_python = false;
  std::int64_t own_batch_size = 0;  ///< See InputFacts.
  SizedInputs inputs;
};

/// Throws UsageError for a wrong FIXED.
Latitude find_latitude(const Bout& bout, const RowAudit& audit);

void hold_form_trials(const Court& court, const Latitude& latitude);

}  // namespace kernel_gate::audit
