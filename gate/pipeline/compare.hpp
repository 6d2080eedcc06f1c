#pragma once

#include <functional>

#include "gate/pipeline/request.hpp"
#include "gate/result/report.hpp"

namespace kernel_gate {

/// A random UUID.
std::string new_id();

/// With a new id, the time and the machine.
Report blank_report();

/// Measures head against base, and judges the result. A workload's failure is part of the report.
/// Throws UsageError for a wrong configuration or set-up, and Interrupted after Ctrl-C; either way nothing is
/// left behind.
Report compare(const Request& request, Progress& progress);

struct Job;
class Workspace;
class Servers;
using Examiner = std::function<void(const Job&, const Workspace&, Servers&)>;

/// The same up to the sampling, in whose place `examiner` gets each row that can run.
Report examine(const Request& request, Progress& progress, const Examiner& examiner);

}  // namespace kernel_gate
