#pragma once

#include "gate/cli/command_line.hpp"
#include "gate/pipeline/audit_request.hpp"

namespace kernel_gate {

/// What `verify` and `run --audit` share.
std::vector<Option> audit_options();

/// Those, and all that choose and time the rows of one workload.
std::vector<Option> verification_options();

AuditRequest read_audit_request(const Arguments& arguments);

}  // namespace kernel_gate
