#include "gate/result/score.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "gate/optimize/problem_set.hpp"

namespace kernel_gate::optimize {
namespace {

using Files = std::vector<std::string>;

TEST(ProblemSet, ASampleFindsItsProblemByNameByFolderOrByNumber) {
  const ProblemSet set =
      match_samples({"level1/10_b.py", "level1/1_a.py", "level2/1_c.py"},
                    {"level1/10_b.py", "level1/10_b/x.py", "level1/1_a.cu",
                     "level_1_problem_1_sample_0_kernel.py", "level_3_problem_1_sample_0_kernel.py"},
                    "KernelBench");
  ASSERT_EQ(set.problems.size(), 3U);
  EXPECT_EQ(set.problems[0].samples, Files{"level_1_problem_1_sample_0_kernel.py"});
  EXPECT_EQ(set.problems[1].samples, (Files{"level1/10_b.py", "level1/10_b/x.py"}));
  EXPECT_EQ(set.problems[2].samples, Files{});
  EXPECT_EQ(set.strays, (Files{"level1/1_a.cu", "level_3_problem_1_sample_0_kernel.py"}));
}

TEST(ProblemSet, ASampleOfAnotherLevelOrForTwoProblemsIsLeftOut) {
  const Files sample{"level_2_problem_1_sample_0_kernel.py"};
  EXPECT_EQ(match_samples({"1_a.py"}, sample, "level1").strays, sample);
  EXPECT_EQ(match_samples({"1_a.py"}, sample, "mine").strays, Files{});
  EXPECT_EQ(match_samples({"1_a.py", "1_b.py"}, sample, "level2").strays, sample);
}

TEST(Score, EveryProblemCountsTheSameAndAFailureCountsAsOne) {
  const auto accepted = [](double speedup) {
    return ScoredSample{
        .decision = Decision::accepted, .speedup = Speedup{speedup}, .is_credibly_faster = speedup > 1};
  };
  const Score score{.problems = {{"a", {accepted(16), {.decision = Decision::rejected}}},
                                 {"b", {accepted(2)}},
                                 {"c", {accepted(0.5)}},
                                 {"d"}}};
  EXPECT_DOUBLE_EQ(score.share_correct(), 2.5 / 4);
  EXPECT_DOUBLE_EQ(score.share_faster_than(1), 1.5 / 4);
  EXPECT_DOUBLE_EQ(score.share_faster_than(2), 0.5 / 4);
  EXPECT_DOUBLE_EQ(score.share_credibly_faster(), 1.5 / 4);
  EXPECT_DOUBLE_EQ(score.geometric_mean(), std::sqrt(2));
  EXPECT_FALSE(score.are_all_samples_accepted());
}

}  // namespace
}  // namespace kernel_gate::optimize
