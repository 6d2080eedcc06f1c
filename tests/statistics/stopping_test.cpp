#include "statistics/stopping.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace kernel_gate::statistics {
namespace {

enum class Noise { normal, heavy_tails, two_states };
constexpr std::array all_noises{Noise::normal, Noise::heavy_tails, Noise::two_states};

struct Scenario {
  double change = 0;
  double spread = 0.01;
  Noise noise = Noise::normal;
  std::size_t comparisons = 1;
  Thresholds thresholds;
};

double draw(const Scenario& scenario, std::mt19937& random) {
  const auto slow_state = [&] { return random() % 4 == 0 ? 1.6 : 0.0; };
  double noise = std::normal_distribution()(random);
  if (scenario.noise == Noise::heavy_tails) noise = std::student_t_distribution(3.0)(random) / std::sqrt(3.0);
  if (scenario.noise == Noise::two_states) noise = 0.2 * noise + slow_state() - slow_state();
  return std::log1p(scenario.change) + scenario.spread * noise;
}

/// Shares of the rows.
struct Tally {
  double blocked = 0;
  double equivalent = 0;
  double slower = 0;
  double covered = 0;
  double mean_pairs = 0;
};

/// Follows the rule as a run does, with a budget of 100 pairs a row.
Tally simulate(const Scenario& scenario, int rows) {
  std::mt19937 random(7);
  Tally tally;
  const auto count = [&](double& share, bool happened) { share += happened ? 1.0 / rows : 0; };
  for (int row = 0; row < rows; ++row) {
    Evidence evidence{.comparisons = scenario.comparisons};
    Assessment assessment;
    while (assessment.next != NextStep::stop && evidence.log_ratios.size() < 100) {
      evidence.log_ratios.push_back(draw(scenario, random));
      if (assess(evidence, scenario.thresholds).next == NextStep::start_confirmation)
        evidence.confirm_from = evidence.log_ratios.size();
      assessment = assess(evidence, scenario.thresholds);
    }
    const Posterior posterior = *fit_posterior(evidence.log_ratios);
    count(tally.blocked, assessment.blocks);
    count(tally.equivalent, assessment.finding == Finding::equivalent);
    count(tally.slower, assessment.finding == Finding::slower);
    count(tally.covered,
          posterior.quantile(0.025) < scenario.change && scenario.change < posterior.quantile(0.975));
    tally.mean_pairs += static_cast<double>(evidence.log_ratios.size()) / rows;
  }
  return tally;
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
    EXPECT_LE(tally.mean_pairs, 6);
    EXPECT_GE(tally.covered, 0.93);
  }
}

TEST(Stopping, AChangeAtTheEdgeOfTheBandRarelyBlocks) {
  for (const Noise noise : all_noises)
    EXPECT_LE(simulate({.change = 0.02, .noise = noise}, 1000).blocked, 0.05);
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
