#pragma once

#include "gate/pipeline/request.hpp"
#include "gate/result/report.hpp"

namespace kernel_gate {

/// Audits and times `files.head`, the candidate, against `files.base`. Both are as the user typed them, and
/// may be anywhere. The request must have an audit. Throws as `compare` does.
Report verify(Request request, const Sides<std::string>& files, Progress& progress);

/// The same for files of a Project, whose request this is.
Report verify_rivals(Request request, Rivals rivals, Progress& progress);

}  // namespace kernel_gate
