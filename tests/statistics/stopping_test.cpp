#include "statistics/stopping.hpp"

#include <gtest/gtest.h>

#include "tests/support/noises.hpp"

namespace kernel_gate::statistics {
namespace {

std::vector<Pair> pairs_with(const std::vector<double>& changes) {
  std::vector<Pair> pairs;
  for (const double change : changes) pairs.push_back({1, 1 + change});
  return pairs;
}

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
    EXPECT_LE(tally.mean_pairs, pairs_for_pass + 1);
    EXPECT_GE(tally.covered, 0.93);
  }
}

TEST(Stopping, AChangeAtTheEdgeOfTheBandRarelyBlocks) {
  for (const Noise noise : all_noises)
    EXPECT_LE(simulate({.change = 0.02, .noise = noise}, 1000).blocked, 0.03);
}

TEST(Stopping, AGainAtTheEdgeOfTheBandPassesSoonAndNoiseIsNotTakenForOne) {
  for (const Noise noise : all_noises) {
    const Tally gain = simulate({.change = -0.02, .noise = noise}, 1000);
    EXPECT_GE(gain.passed, 0.99);
    EXPECT_LE(gain.mean_pairs, pairs_for_pass + spare_pairs_for_pass);
    const Tally noisy = simulate({.spread = 0.07, .noise = noise}, 1000);
    EXPECT_LE(noisy.passed - noisy.equivalent, 0.02);
  }
}

TEST(Stopping, RegressionsBlockEvenInALargeMatrix) {
  for (const Noise noise : all_noises) {
    EXPECT_GE(simulate({.change = 0.05, .spread = 0.02, .noise = noise, .comparisons = 100}, 1000).blocked,
              0.99);
    EXPECT_GE(simulate({.change = 0.03, .noise = noise, .comparisons = 6}, 1000).blocked, 0.95);
    EXPECT_LE(simulate({.change = 0.10, .noise = noise}, 1000).mean_pairs, 9.2);
  }
}

TEST(Stopping, AtMostOneSlowdownOfFivePercentInAHundredPassesHoweverNoisy) {
  for (const double spread : {0.002, 0.02, 0.08}) {
    for (const Noise noise : all_noises)
      EXPECT_LE(simulate({.change = 0.05, .spread = spread, .noise = noise}, 1000).passed, 0.01) << spread;
    EXPECT_LE(simulate_slow_mode(0.05, spread, 4000).passed, 0.01) << spread;
  }
}

TEST(Stopping, ProcessesThatAreSlowOneTimeInFiveBlockNineteenRunsInTwenty) {
  EXPECT_GE(simulate_slow_mode(0.6, 0.02, 1000).blocked, 0.95);
}

TEST(Stopping, AChangeJustBeyondTheBandRarelyPasses) {
  for (const Noise noise : all_noises)
    EXPECT_LE(simulate({.change = 0.03, .spread = 0.02, .noise = noise}, 1000).passed, 0.02);
}

TEST(Stopping, TheEstimateIsTheRatioOfMeans) {
  EXPECT_NEAR(Evidence{pairs_with({0, 0, 0, 0, 3})}.posterior()->quantile(0.5), 0.6, 1e-9);
  const Evidence slow_turns{{{1, 2}, {3, 2}, {1, 2}, {3, 2}}};
  EXPECT_NEAR(slow_turns.posterior()->quantile(0.5), 0, 1e-9);
}

TEST(Stopping, BlockAboveSeparatesWarningsFromFailures) {
  const Thresholds lenient{.band = 0.02, .block_above = 0.08};
  const Tally small = simulate({.change = 0.05, .thresholds = lenient}, 500);
  EXPECT_GE(small.slower, 0.99);
  EXPECT_EQ(small.blocked, 0);
  EXPECT_GE(simulate({.change = 0.12, .spread = 0.04, .thresholds = lenient}, 500).blocked, 0.97);
}

TEST(Stopping, ASlowdownBlocksOnlyOnceFreshPairsAgree) {
  Evidence evidence{pairs_with({0.10, 0.11, 0.09, 0.10, 0.11})};
  EXPECT_EQ(assess(evidence, {}).next, NextStep::start_confirmation);
  evidence.confirm_from = 5;
  EXPECT_TRUE(assess(evidence, {}).awaits_confirmation);
  EXPECT_FALSE(assess(evidence, {}).blocks);

  Evidence contradicted = evidence;
  std::ranges::copy(pairs_with({0.0, 0.01, 0.0, 0.01}), std::back_inserter(contradicted.pairs));
  EXPECT_FALSE(assess(contradicted, {}).blocks);
  std::ranges::copy(pairs_with({0.10, 0.11, 0.09, 0.10}), std::back_inserter(evidence.pairs));
  EXPECT_TRUE(assess(evidence, {}).blocks);
}

TEST(Stopping, FreshPairsThatAgreeByLuckDoNotConfirmANoisyRow) {
  const Evidence evidence{.pairs = pairs_with({0.15, 0.05, 0.12, 0.03, 0.10, 0.030, 0.031, 0.030, 0.031}),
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

TEST(Stopping, GoodNewsNeedsThePairsAndTheCallsThatAreWanted) {
  for (const double change : {0.0, -0.5}) {
    for (const std::size_t wanted : {std::size_t{0}, pairs_for_pass}) {
      const std::size_t least = std::max(wanted, pairs_for_verdict);
      const auto with = [&](std::size_t pairs, bool enough_calls) {
        return assess({.pairs = pairs_with(std::vector(pairs, change)),
                       .enough_calls = enough_calls,
                       .pairs_wanted = wanted},
                      {});
      };
      EXPECT_EQ(with(least - 1, true).finding, Finding::inconclusive);
      EXPECT_EQ(with(least, false).finding, Finding::inconclusive);
      EXPECT_EQ(with(least, true).next, NextStep::stop);
    }
  }
}

}  // namespace
}  // namespace kernel_gate::statistics
