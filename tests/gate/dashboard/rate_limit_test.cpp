#include "gate/dashboard/rate_limit.hpp"

#include <gtest/gtest.h>

#include <random>

namespace kernel_gate::dashboard {
namespace {

TEST(RateLimit, AGreedyClientGetsOneBurstAndThenItsRateWhileOthersGoOn) {
  std::mt19937 random(1);
  RateLimit limit(30);
  int turns = 0;
  double now = 0;
  while (now < 600) {
    const double wait = limit.take_turn("greedy", now);
    turns += wait == 0 ? 1 : 0;
    EXPECT_LE(wait, 2.001);
    now += std::uniform_real_distribution(0.0, 0.2)(random);
  }
  EXPECT_NEAR(turns, 30 + 300, 1);
  EXPECT_EQ(limit.take_turn("another", now), 0);
  EXPECT_EQ(limit.take_turn("greedy", now + limit.take_turn("greedy", now) + 2), 0);
}

}  // namespace
}  // namespace kernel_gate::dashboard
