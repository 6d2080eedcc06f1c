#pragma once

#include <string>
#include <vector>

namespace kernel_gate::optimize {

struct Problem {
  std::string file;
  std::vector<std::string> samples;
};

struct ProblemSet {
  std::vector<Problem> problems;    ///< In the order of the numbers that their names start with.
  std::vector<std::string> strays;  ///< Samples that fit no problem, or several.
};

/// A sample has its problem's path, or is in a folder of that name, or is named as KernelBench's scripts name
/// it: `level_1_problem_19_sample_0_kernel.py` is for `level1/19_ReLU.py`. Paths are relative to the two
/// folders, and `folder` is the name of the problems'.
ProblemSet match_samples(const std::vector<std::string>& problems, const std::vector<std::string>& samples,
                         const std::string& folder);

}  // namespace kernel_gate::optimize
