#pragma once

#include "gate/cli/command_line.hpp"
#include "gate/hosting/host.hpp"

namespace kernel_gate {

/// Where `serve` runs jobs, and how people sign in.
std::vector<Option> host_options();

/// Fills in all but the store, the log and the folder. Throws UsageError.
void read_host(const Arguments& arguments, hosting::Host& host);

}  // namespace kernel_gate
