#pragma once

#include "gate/result/bisection.hpp"
#include "gate/workflows/run.hpp"

namespace kernel_gate {

/// Follows the row that got slowest between the request's base and head, under the working tree's
/// configuration.
/// With a `package`, the refs are two of its versions, and both sides run the working tree.
Bisection bisect(Request request, const std::string& package, Executor& executor, Progress& progress);

}  // namespace kernel_gate
