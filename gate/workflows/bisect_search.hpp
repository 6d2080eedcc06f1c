#pragma once

#include <functional>

#include "gate/result/bisection.hpp"

namespace kernel_gate {

/// Compares two commits, by their places. `may_be_last` says that this may be the comparison to show.
using CommitJudge = std::function<BisectStep(Sides<std::size_t> commits, bool may_be_last)>;

/// Hears of each step once its range is known.
using StepListener = std::function<void(const BisectStep&)>;

/// Fills in the finding, the range and the further steps. The first step has found the last commit slower
/// than the first.
void search_commits(Bisection& bisection, const CommitJudge& judge, const StepListener& listener);

}  // namespace kernel_gate
