#include "gate/optimize/problem_set.hpp"

#include <algorithm>
#include <cstdlib>

#include "gate/system/files.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

/// `words` are those of the sample's name.
bool is_kernelbench_sample(const std::vector<std::string>& words, const fs::path& problem,
                           const std::string& folder) {
  if (words.size() < 4 || words[0] != "level" || words[2] != "problem") return false;
  const std::string level = problem.has_parent_path() ? problem.parent_path().filename().string() : folder;
  return problem.filename().string().starts_with(words[3] + "_") &&
         (level == "level" + words[1] || !level.starts_with("level"));
}

bool is_sample_for(const fs::path& sample, const fs::path& problem, const std::string& folder) {
  return sample.extension() == problem.extension() &&
         (sample == problem || sample.parent_path() == problem.parent_path() / problem.stem() ||
          is_kernelbench_sample(split(sample.stem().string(), '_'), problem, folder));
}

}  // namespace

ProblemSet match_samples(const std::vector<std::string>& problems, const std::vector<std::string>& samples,
                         const std::string& folder) {
  ProblemSet set;
  for (const std::string& file : problems) set.problems.push_back({file});
  std::ranges::stable_sort(set.problems, {}, [](const Problem& problem) {
    const fs::path path = problem.file;
    return std::pair(path.parent_path(), std::strtol(path.filename().c_str(), nullptr, 10));
  });
  for (const std::string& sample : samples) {
    const auto fits = [&](const Problem& problem) { return is_sample_for(sample, problem.file, folder); };
    const bool has_one = std::ranges::count_if(set.problems, fits) == 1;
    (has_one ? std::ranges::find_if(set.problems, fits)->samples : set.strays).push_back(sample);
  }
  return set;
}

}  // namespace kernel_gate::optimize
