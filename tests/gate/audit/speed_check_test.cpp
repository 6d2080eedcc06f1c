#include "gate/audit/speed_check.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace kernel_gate::audit {
namespace {

/// Of six pairs that claim `speedup`, where the gate sees `share` of the claimed time. Gives what is
/// reported.
double reported(double speedup, double share, double noise, std::mt19937& random) {
  std::normal_distribution<double> error(0, noise);
  SpeedCheck check;
  Readings metric;
  for (int pair = 0; pair < 6; ++pair) {
    metric.samples.push_back({{speedup, 1}});
    check.add_pair({speedup, 1}, share + error(random));
  }
  check.settle(metric);
  return speedup / metric.samples.front().mean.head;
}

TEST(SpeedCheck, TakesBackWhatTheGateDidNotSeeAndSeldomAnythingElse) {
  std::mt19937 random(1);
  int wrongly_lowered = 0;
  for (int trial = 0; trial < 500; ++trial) {
    EXPECT_NEAR(reported(3, 1.1, 0.005, random), 3 / 1.1, 0.03);
    EXPECT_EQ(reported(3, 1.03, 0.005, random), 3);
    EXPECT_DOUBLE_EQ(reported(1.5, 4, 0.005, random), 1);  // It is never made out to be slower.
    EXPECT_EQ(reported(0.9, 2, 0.005, random), 0.9);
    wrongly_lowered += reported(3, 1, 0.2, random) < 3 ? 1 : 0;
  }
  EXPECT_LE(wrongly_lowered, 10);
}

TEST(SpeedCheck, TheGapBeforeALaunchHidesNoForgeryAndLowersNoHonestSingleLaunch) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> share(0, 1);
  for (int repeat = 0; repeat < 1000; ++repeat) {
    const double gap = 2e-6 * share(random);
    const double base = 1e-6 * std::pow(1000, share(random));
    const double head = base * share(random);
    EXPECT_GT(without_launch_gaps({base + gap, base + gap}, {base, head}), 0.95 * base);
    const auto launches = static_cast<double>(1 + random() % 5);
    EXPECT_LE(without_launch_gaps({base + launches * gap, head + gap}, {base, head}), head * (1 + 1e-9));
  }
}

TEST(SpeedCheck, ABusyMachinesRoundsAreLeftOut) {
  std::vector<Excess> rounds(18, {4, 2});
  rounds.insert(rounds.end(), {{900, 1}, {-500, 1}});
  EXPECT_DOUBLE_EQ(usual_excess(rounds), 2);
  EXPECT_EQ(usual_excess({}), 0);
}

}  // namespace
}  // namespace kernel_gate::audit
