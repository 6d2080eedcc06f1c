#pragma once

#include "gate/result/score.hpp"
#include "gate/workflows/run.hpp"

namespace kernel_gate::optimize {

/// A folder's source files, from there, but for headers and for helpers that another of them names.
std::vector<std::string> list_programs(const fs::path& folder);

/// Changes with the file's place, and with it and the sources that it names.
std::string hash_sources(const fs::path& file);

/// Its winner, as the one sample for its problem.
ScoredSample score_job(const Optimization& job);

/// Verifies each sample in `folders.head` against its problem in `folders.base`. If it is interrupted, a call
/// with the same `flags` keeps the results of the files that have not changed.
Score score_samples(const Request& request, const Sides<std::string>& folders, const std::string& flags,
                    Executor& executor, Progress& progress);

}  // namespace kernel_gate::optimize
