#include "statistics/stopping.hpp"

#include <gtest/gtest.h>

#include "tests/support/noises.hpp"

namespace kernel_gate::statistics {
namespace {

TEST(Stopping, UnchangedCodeDoesNotBlockHoweverNoisy) {
  for (const Noise noise : all_noises) {
    EXPECT_EQ(simulate({.spread = 0.02, .noise = noise}, 2000).blocked, 0);
    EXPECT_LE(simulate({.spread = 0.07, .noise = noise, .comparisons = 100}, 1000).blocked, 0.001);
  }
}

TEST(Stopping, QuietUnchangedCodeIsEquivalentQuickly) {
  for (const Noise noise : all_noises) {
    const Tally tally = simulate({.noise = noise}, 2000);
    EXPECT_GE(tally.equivalent, 0.995);
    EXPECT_LE(tally.mean_pairs, 6);
    EXPECT_GE(tally.covered, 0.93);
  }
}

TEST(Stopping, AChangeAtTheEdgeOfTheBandRarelyBlocks) {
  for (const Noise noise : all_noises)
    EXPECT_LE(simulate({.change = 0.02, .noise = noise}, 1000).blocked, 0.03);
}

TEST(Stopping, RegressionsBlockEvenInALargeMatrix) {
  for (const Noise noise : all_noises) {
    EXPECT_GE(simulate({.change = 0.05, .spread = 0.02, .noise = noise, .comparisons = 100}, 1000).blocked,
              0.99);
    EXPECT_GE(simulate({.change = 0.03, .noise = noise, .comparisons = 6}, 1000).blocked, 0.95);
    EXPECT_LE(simulate({.change = 0.10, .noise = noise}, 1000).mean_pairs, 9.2);
  }
}

TEST(Stopping, BlockAboveSeparatesWarningsFromFailures) {
  const Thresholds lenient{.band = 0.02, .block_above = 0.08};
  const Tally small = simulate({.change = 0.05, .thresholds = lenient}, 500);
  EXPECT_GE(small.slower, 0.99);
  EXPECT_EQ(small.blocked, 0);
  EXPECT_GE(simulate({.change = 0.12, .spread = 0.04, .thresholds = lenient}, 500).blocked, 0.97);
}

TEST(Stopping, ASlowdownBlocksOnlyOnceFreshPairsAgree) {
  Evidence evidence{.log_ratios = {0.10, 0.11, 0.09, 0.10, 0.11}};
  EXPECT_EQ(assess(evidence, {}).next, NextStep::start_confirmation);
  evidence.confirm_from = 5;
  EXPECT_EQ(assess(evidence, {}).finding, Finding::inconclusive);

  Evidence contradicted = evidence;
  contradicted.log_ratios.insert(contradicted.log_ratios.end(), {0.0, 0.01, 0.0, 0.01});
  EXPECT_FALSE(assess(contradicted, {}).blocks);
  evidence.log_ratios.insert(evidence.log_ratios.end(), {0.10, 0.11, 0.09, 0.10});
  EXPECT_TRUE(assess(evidence, {}).blocks);
}

TEST(Stopping, FreshPairsThatAgreeByLuckDoNotConfirmANoisyRow) {
  const Evidence evidence{.log_ratios = {0.15, 0.05, 0.12, 0.03, 0.10, 0.030, 0.031, 0.030, 0.031},
                          .confirm_from = 5};
  EXPECT_TRUE(assess(evidence, {}).awaits_confirmation);
}

TEST(Simulation, NoiseRaisesTheSmallestDetectedChangeAndTheBandThatSettles) {
  const std::vector quiet{0.002, -0.001, 0.001, -0.002};
  const std::vector noisy{0.2, -0.1, 0.1, -0.2};
  const Trial trial{.most_pairs = 30};
  EXPECT_NEAR(smallest_detected_change(trial, quiet).value(), 0.022, 0.0015);
  EXPECT_NEAR(smallest_detected_change(trial, noisy).value(), 0.22, 0.08);
  EXPECT_EQ(narrowest_settled_band(trial, quiet), 0.02);
  EXPECT_EQ(narrowest_settled_band(trial, noisy), 0.15);
  EXPECT_FALSE(smallest_detected_change({.most_pairs = 8}, quiet));
}

TEST(Stopping, GoodNewsNeedsFivePairsAndEnoughCalls) {
  for (const double ratio : {0.0, -0.5}) {
    EXPECT_EQ(assess({.log_ratios = std::vector(4, ratio)}, {}).finding, Finding::inconclusive);
    EXPECT_EQ(assess({.log_ratios = std::vector(5, ratio), .enough_calls = false}, {}).finding,
              Finding::inconclusive);
    EXPECT_EQ(assess({.log_ratios = std::vector(5, ratio)}, {}).next, NextStep::stop);
  }
}

}  // namespace
}  // namespace kernel_gate::statistics
