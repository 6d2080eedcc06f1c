#pragma once

#include "gate/cli/command_line.hpp"
#include "gate/plan/request.hpp"

namespace kernel_gate {

/// Asks for the sandbox alone.
Option sandbox_option();
std::vector<Option> sandbox_options();

Option no_scan_option();
std::vector<Option> check_options();

/// The checks' and the sandbox's, which `verify` and `run --audit` share.
std::vector<Option> audit_options();

/// Those, and all that choose and time the rows of one workload.
std::vector<Option> verification_options();

/// Gives the request an audit and, but for --no-sandbox, a sandbox.
void read_audit(const Arguments& arguments, Request& request);

/// Empty without --sandbox.
std::optional<SandboxRequest> read_sandbox(const Arguments& arguments);

/// --sandbox with its options, and the request for one machine that may have them.
std::vector<Option> optional_sandbox_options();
Request read_confinable_request(const Arguments& arguments);

}  // namespace kernel_gate
