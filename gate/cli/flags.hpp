#pragma once

#include <vector>

#include "gate/cli/command_line.hpp"
#include "gate/pipeline/request.hpp"

// Options that several commands share.
namespace kernel_gate {

/// --config and --python.
std::vector<Option> setup_options();
/// --band, --block-above, --probability and --strict.
std::vector<Option> policy_options();

std::vector<Option> concatenate(const std::vector<std::vector<Option>>& groups);

/// A flag means what the configuration key of its name does, and goes through the same parser.
Request read_request(const Arguments& arguments);

}  // namespace kernel_gate
