#include "gate/measure/pair_sampler.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "gate/result/report.hpp"

namespace kernel_gate {
namespace {

/// A call's true cost, by its number within its process.
using Cost = std::function<double(std::int64_t)>;

Cost constant(double seconds) {
  return [=](std::int64_t) { return seconds; };
}

/// Adds 20% to the total.
Cost stalling(double seconds, std::int64_t period, std::int64_t phase = 0) {
  return [=](std::int64_t call) {
    return call % period == phase ? seconds * (1 + 0.2 * static_cast<double>(period)) : seconds;
  };
}

/// A machine whose speed swings by 30% within a fifth of a second, and the order in which it ran the sides.
struct Moods {
  double now = 0;
  std::string order;
};

class ScriptedTimer final : public BlockTimer {
 public:
  ScriptedTimer(char name, Cost cost, Moods& machine)
      : name_(name), cost_(std::move(cost)), machine_(machine) {}

  Block time_block(Clock /*clock*/, std::int64_t calls) override {
    machine_.order += name_;
    Block block;
    for (; calls > 0; --calls) {
      const double seconds = cost_(++calls_made_) * (1 + 0.3 * std::sin(30 * machine_.now));
      machine_.now += std::min(seconds, 1e-3);
      block = {block.seconds + seconds, std::max(block.longest_call, seconds), block.elapsed + seconds};
    }
    return block;
  }

  void warmed_up() override { machine_.order.clear(); }

 private:
  char name_;
  Cost cost_;
  Moods& machine_;
  std::int64_t calls_made_ = 0;
};

struct Measured {
  Metric metric;
  Moods machine;

  [[nodiscard]] double change() const { return metric.evidence().posterior()->quantile(0.5); }
};

Measured measure(const Cost& base, const Cost& head, int pairs = 30) {
  Measured measured;
  PairSampler sampler(Clock::own_time, 12);
  Random random(3);
  for (; pairs > 0; --pairs) {
    ScriptedTimer base_timer('b', base, measured.machine);
    ScriptedTimer head_timer('h', head, measured.machine);
    measured.metric.samples.push_back(sampler.sample({&base_timer, &head_timer}, random));
  }
  measured.metric.calls_wanted = sampler.calls_wanted();
  return measured;
}

TEST(PairSampler, FindsTheRatioThroughAMoodyMachine) {
  for (const double seconds : {5e-6, 3e-4, 4e-3})
    EXPECT_NEAR(measure(constant(seconds), constant(seconds * 1.05)).change(), 0.05, 0.003);
}

TEST(PairSampler, EachSideLeadsOneOfEveryTwoRounds) {
  const std::string order = measure(constant(1e-3), constant(1e-3), 1).machine.order;
  for (std::size_t start = 0; start + 4 <= order.size(); start += 4) {
    EXPECT_TRUE(order.substr(start, 4) == "bhhb" || order.substr(start, 4) == "hbbh") << order;
  }
  EXPECT_NE(order.find("bhhbbhhb"), std::string::npos);
  EXPECT_NE(order.find("bhhbhbbh"), std::string::npos);
}

TEST(PairSampler, CountsRareStallsInFull) {
  for (const double seconds : {5e-6, 1e-3, 5e-2}) {
    for (const std::int64_t period : {25, 40})
      EXPECT_NEAR(measure(constant(seconds), stalling(seconds, period)).change(), 0.2, 0.025);
  }
}

TEST(PairSampler, TheLongRunFindsWhatShortPairsWouldMiss) {
  EXPECT_NEAR(measure(constant(3e-5), stalling(3e-5, 3000), 10).change(), 0.2, 0.03);
  EXPECT_NEAR(measure(constant(5e-3), stalling(5e-3, 100), 10).change(), 0.2, 0.03);
  const Cost growing = [](std::int64_t call) { return 1e-3 * (1 + 2e-4 * static_cast<double>(call)); };
  const Cost stepping = [](std::int64_t call) { return call < 80 ? 1e-3 : 1.08e-3; };
  EXPECT_NEAR(measure(constant(1e-3), growing, 10).change(), 0.1, 0.02);
  EXPECT_NEAR(measure(constant(1e-3), stepping, 10).change(), 0.075, 0.01);
}

TEST(PairSampler, LongStallsDoNotMakeTheLongRunEndless) {
  const Cost stalls = [](std::int64_t call) { return call % 500 == 0 ? 1 : 3e-5; };
  const Measured measured = measure(constant(3e-5), stalls, 3);
  EXPECT_GT(measured.change(), 30);
  for (const Sample& sample : measured.metric.samples)
    EXPECT_LT(sample.mean.head * static_cast<double>(sample.calls), 8);
}

TEST(PairSampler, OneHiccupDoesNotMakeAllPairsLong) {
  const Cost hiccup = [has_come = std::make_shared<bool>()](std::int64_t call) {
    return call == 700 && !std::exchange(*has_come, true) ? 0.1 : 1e-3;
  };
  const Metric metric = measure(constant(1e-3), hiccup, 6).metric;
  EXPECT_EQ(std::ranges::count_if(metric.samples, [](const Sample& sample) { return sample.calls > 500; }),
            3);
}

TEST(PairSampler, AStallThatOnlyMovedIsNoChange) {
  for (std::int64_t phase = 1; phase < 25; phase += 3)
    EXPECT_NEAR(measure(stalling(5e-3, 25), stalling(5e-3, 25, phase), 100).change(), 0, 0.015);
}

TEST(PairSampler, LeavesOutASlowStart) {
  const Cost plateau = [](std::int64_t call) { return call <= 30 ? 5e-3 : 1e-3; };
  const Cost decay = [](std::int64_t call) {
    return 1e-3 * (1 + 20 * std::exp(-static_cast<double>(call) / 2));
  };
  EXPECT_NEAR(measure(constant(1e-3), plateau).change(), 0, 0.01);
  const Cost slow_plateau = [](std::int64_t call) { return call <= 30 ? 0.1 : 0.02; };
  EXPECT_NEAR(measure(constant(0.02), slow_plateau).change(), 0, 0.01);
  EXPECT_NEAR(measure(constant(1e-3), decay).change(), 0, 0.01);
}

/// Its pages make it up to 20% slower, until it is given others.
class PlacedTimer final : public BlockTimer {
 public:
  explicit PlacedTimer(Random& random) : random_(random) { place(); }

  Block time_block(Clock /*clock*/, std::int64_t calls) override {
    const double seconds = call_seconds_ * static_cast<double>(calls);
    return {seconds, call_seconds_, seconds};
  }
  double move_memory() override {
    place();
    return 1e-3;
  }

 private:
  void place() { call_seconds_ = std::uniform_real_distribution(10e-3, 12e-3)(random_); }

  Random& random_;
  double call_seconds_ = 0;
};

TEST(PairSampler, AveragesOutWhichPagesASideGot) {
  PairSampler sampler(Clock::own_time, 12);
  Random random(3);
  for (int pair = 0; pair < 20; ++pair) {
    PlacedTimer base(random);
    PlacedTimer head(random);
    const Sample sample = sampler.sample({&base, &head}, random);
    EXPECT_NEAR(sample.mean.head / sample.mean.base, 1, 0.06);
  }
}

/// The first call after each move takes half a millisecond longer.
class MovedTimer final : public BlockTimer {
 public:
  explicit MovedTimer(Cost cost) : cost_(std::move(cost)) {}

  Block time_block(Clock /*clock*/, std::int64_t calls) override {
    double seconds = std::exchange(cold_seconds_, 0);
    for (; calls > 0; --calls) seconds += cost_(++calls_made_);
    return {seconds, seconds, seconds};
  }
  double move_memory() override {
    cold_seconds_ = 0.5e-3;
    return 1.3e-3;
  }

 private:
  Cost cost_;
  double cold_seconds_ = 0;
  std::int64_t calls_made_ = 0;
};

TEST(PairSampler, MovingMemoryNeitherDilutesAChangeNorHidesAStall) {
  const auto change_with = [](const Cost& cost) {
    PairSampler sampler(Clock::own_time, 12);
    Random random(3);
    double ratios = 0;
    for (int pair = 0; pair < 200; ++pair) {
      MovedTimer base(constant(1e-3));
      MovedTimer head(cost);
      const Sample sample = sampler.sample({&base, &head}, random);
      ratios += sample.mean.head / sample.mean.base;
    }
    return ratios / 200 - 1;
  };
  EXPECT_NEAR(change_with(constant(1.05e-3)), 0.05, 0.001);
  for (std::int64_t phase = 0; phase < 5; ++phase)
    EXPECT_NEAR(change_with(stalling(1e-3, 25, phase)), 0.2, 0.02);
}

/// Half of its wall time is spent waiting for a core.
class DelayedTimer final : public BlockTimer {
 public:
  explicit DelayedTimer(bool waits_for_itself) : waits_for_itself_(waits_for_itself) {}

  Block time_block(Clock /*clock*/, std::int64_t calls) override {
    const double seconds = 1e-3 * static_cast<double>(calls);
    return {seconds, 1e-3, 2 * seconds, 2 * seconds, waits_for_itself_};
  }

 private:
  bool waits_for_itself_;
};

TEST(PairSampler, WallTimeIsForBothSidesOrForNeither) {
  for (const bool head_waits_for_itself : {false, true}) {
    Random random(3);
    DelayedTimer base(false);
    DelayedTimer head(head_waits_for_itself);
    const Sample sample = PairSampler(Clock::own_time, 12).sample({&base, &head}, random);
    EXPECT_NEAR(sample.mean.base, head_waits_for_itself ? 2e-3 : 1e-3, 1e-9);
    EXPECT_DOUBLE_EQ(sample.mean.head, sample.mean.base);
  }
}

TEST(PairSampler, TheFirstPairMeetsTheFloorOnCallsWhichSlowWorkloadsLower) {
  for (const double seconds : {5e-6, 1e-3, 2e-2, 0.3, 5.0}) {
    const Metric metric = measure(constant(seconds), constant(seconds), 1).metric;
    EXPECT_GE(metric.calls(), metric.calls_wanted);
    EXPECT_EQ(metric.calls_wanted >= 200, seconds < 0.1);
    EXPECT_TRUE(metric.calls_wanted == 10'000 || static_cast<double>(metric.calls_wanted) * seconds > 0.7);
    EXPECT_LE(static_cast<double>(metric.calls()) * seconds, 25);
  }
}

TEST(PairSampler, ABriefPairKeepsItsFloorOnCallsAndIsNoneForARowThatStalls) {
  const auto brief_calls = [](const Cost& head) {
    PairSampler sampler(Clock::own_time, 12);
    Random random(3);
    Sample sample;
    for (int pair = 0; pair < 5; ++pair) {
      Moods machine;
      ScriptedTimer at_base('b', constant(head(1)), machine);
      ScriptedTimer at_head('h', head, machine);
      sample = sampler.sample({&at_base, &at_head}, random);
      sampler.keep_brief();
    }
    return sample.calls;
  };
  EXPECT_LT(brief_calls(constant(1e-5)), 1000);
  EXPECT_EQ(brief_calls(constant(2e-3)), 4);
  EXPECT_EQ(brief_calls([](std::int64_t call) { return call % 10 == 0 ? 2.3e-3 : 2e-3; }), 12);
  EXPECT_GT(brief_calls(stalling(1e-5, 25)), 2000);
}

/// Its device always takes 100 us, and its host as long as `host` says. Tracing adds to each call.
class GpuTimer final : public BlockTimer {
 public:
  GpuTimer(Cost host, double tracing_seconds) : host_(std::move(host)), tracing_seconds_(tracing_seconds) {}

  Block time_block(Clock clock, std::int64_t calls) override {
    Block block;
    for (std::int64_t call = 0; call < calls; ++call) block.wall_seconds += host_(++calls_made_);
    block.elapsed =
        block.wall_seconds + (clock == Clock::cupti ? tracing_seconds_ * static_cast<double>(calls) : 0);
    block.seconds = clock == Clock::cupti ? 1e-4 * static_cast<double>(calls) : block.wall_seconds;
    return block;
  }

 private:
  Cost host_;
  double tracing_seconds_;
  std::int64_t calls_made_ = 0;
};

TEST(PairSampler, HostTimeGetsALongRunOfItsOwnOnlyIfThatOfDeviceTimeWasShorterOrShowedSomething) {
  const auto calls_on_host = [](const Cost& host, double tracing_seconds = 0) {
    Random random(3);
    GpuTimer base(constant(2e-4), tracing_seconds);
    GpuTimer head(host, tracing_seconds);
    PairSampler of_device(Clock::cupti, 12, {.host_band = 0.1});
    of_device.sample({&base, &head}, random);
    PairSampler of_host(Clock::synchronised_wall_time, 12, {.band = 0.1});
    of_host.rely_on(of_device);
    const std::int64_t calls = of_host.sample({&base, &head}, random).calls;
    EXPECT_EQ(of_host.calls_wanted() == 0, calls < 200);
    return calls;
  };
  EXPECT_LT(calls_on_host(constant(2e-4)), 200);
  EXPECT_GT(calls_on_host(constant(2e-4), 1e-4), 2000);
  EXPECT_GT(calls_on_host(stalling(2e-4, 1000)), 2000);
  EXPECT_GT(calls_on_host([](std::int64_t call) { return 2e-4 + 1e-8 * static_cast<double>(call); }), 2000);
}

}  // namespace
}  // namespace kernel_gate
