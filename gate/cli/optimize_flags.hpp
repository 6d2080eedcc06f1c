#pragma once

#include "gate/cli/command_line.hpp"
#include "gate/optimize/order.hpp"

namespace kernel_gate {

/// --proposer, --model, --base-url and --command.
std::vector<Option> proposer_options();
/// How long a search goes on.
std::vector<Option> search_limit_options();
/// All that make an order, which a job remembers.
std::vector<Option> order_options();

/// Throws UsageError before any work is done.
optimize::Order read_order(const Arguments& arguments);

}  // namespace kernel_gate
