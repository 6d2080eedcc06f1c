#pragma once

#include "gate/result/optimization.hpp"
#include "gate/system/files.hpp"

// The only ways in which a job changes the user's files. Each gives a sentence, or throws UsageError.
namespace kernel_gate::optimize {

/// Replaces `file` by the winner, unless it has changed since the job started.
std::string apply_winner(const Optimization& job, const fs::path& file);

/// Refuses a folder that has files in it.
void require_fresh_folder(const fs::path& folder);

/// For a described kernel: the reference, the kernel and the report.
std::string write_kernel_folder(const Optimization& job, const fs::path& folder);

}  // namespace kernel_gate::optimize
