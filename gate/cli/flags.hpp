#pragma once

#include <vector>

#include "gate/cli/command_line.hpp"
#include "gate/config/node.hpp"
#include "gate/plan/request.hpp"

// Options that several commands share.
namespace kernel_gate {

/// --workload, the axes and --filter.
std::vector<Option> matrix_options();
/// --budget, --parallel and --timeout.
std::vector<Option> limit_options();
Option timeout_option();
Option seed_option();
/// --config, --python, --on and --nodes.
std::vector<Option> setup_options();
/// --band, --block-above, --probability and --strict.
std::vector<Option> policy_options();
/// --memory and --memory-band.
std::vector<Option> memory_options();

std::vector<Option> concatenate(const std::vector<std::vector<Option>>& groups);

/// For the configuration's readers of single values.
Node as_node(const std::string& flag, const std::vector<std::string>& values);

std::uint64_t read_seed(const std::string& flag, const std::string& text, std::uint64_t largest);

/// A flag means what the configuration key of its name does, and goes through the same parser.
Request read_request(const Arguments& arguments);
/// Refuses several runners.
Request read_request_for_one_machine(const Arguments& arguments);

/// Those of `options` that were given, as words for another command.
std::vector<std::string> as_typed(const Arguments& arguments, const std::vector<Option>& options);

}  // namespace kernel_gate
