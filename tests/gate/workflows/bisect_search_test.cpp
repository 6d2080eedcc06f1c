#include "gate/workflows/bisect_search.hpp"

#include <gtest/gtest.h>

#include <random>

namespace kernel_gate {
namespace {

constexpr double band = 0.02;
constexpr double broken = 0;

/// Commits by their times. The comparison with the number `lie` gives the wrong answer.
Bisection search(const std::vector<double>& times, int lie = -1) {
  int asked = 0;
  const CommitJudge judge = [&](Sides<std::size_t> commits, bool /*may_be_last*/) -> BisectStep {
    if (times.at(commits.head) == broken) return {commits};
    double change = times[commits.head] / times[commits.base] - 1;
    if (asked++ == lie) change = change > band ? 0 : 0.05;
    return {commits, change > band ? Verdict::slower : Verdict::equivalent, Estimate{.median = change}, band};
  };
  Bisection bisection{.steps = {judge({0, times.size() - 1}, true)}};
  std::size_t heard = 1;
  search_commits(bisection, judge,
                 [&](const BisectStep& step) { heard += step.left.head > step.left.base ? 1 : 0; });
  EXPECT_EQ(heard, bisection.steps.size());
  return bisection;
}

std::vector<double> step_at(std::size_t commit) {
  std::vector<double> times(commit, 1);
  times.resize(33, 1.05);
  return times;
}

auto answer(const Bisection& bisection) {
  return std::tuple(bisection.finding, bisection.range.base, bisection.range.head);
}

TEST(Bisect, FindsAnyOneOf32CommitsInSevenComparisons) {
  for (std::size_t slow = 1; slow <= 32; ++slow) {
    EXPECT_EQ(answer(search(step_at(slow))), std::tuple(BisectFinding::commit, slow - 1, slow));
    EXPECT_EQ(search(step_at(slow)).steps.size(), 7U);
  }
}

TEST(Bisect, RecoversFromOneWrongVerdict) {
  for (std::size_t slow = 1; slow <= 32; ++slow) {
    for (int lie = 1; lie <= 6; ++lie)
      EXPECT_EQ(answer(search(step_at(slow), lie)), std::tuple(BisectFinding::commit, slow - 1, slow)) << lie;
  }
}

TEST(Bisect, StepsOverAnyBrokenCommits) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const std::size_t slow = 1 + random() % 32;
    std::vector<double> times = step_at(slow);
    for (auto count = random() % 20; count > 0; --count) times[1 + random() % 31] = broken;
    std::size_t before = slow - 1;
    std::size_t after = slow;
    while (times[before] == broken) --before;
    while (times[after] == broken) ++after;
    ASSERT_EQ(
        answer(search(times)),
        std::tuple(after == before + 1 ? BisectFinding::commit : BisectFinding::unmeasurable, before, after));
  }
}

TEST(Bisect, NamesTheRangeOverWhichItCreptIn) {
  std::vector<double> times(11, 1);
  while (times.size() <= 20) times.push_back(times.back() * 1.012);
  times.resize(33, times.back());
  EXPECT_EQ(answer(search(times)), std::tuple(BisectFinding::creep, std::size_t{10}, std::size_t{20}));
}

}  // namespace
}  // namespace kernel_gate
