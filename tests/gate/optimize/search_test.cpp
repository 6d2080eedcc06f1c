// What is kept, and what is tried next.
#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "gate/optimize/archive.hpp"
#include "gate/optimize/gain.hpp"
#include "gate/optimize/next_setting.hpp"
#include "gate/optimize/strategy.hpp"
#include "tests/gate/optimize/parser.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate::optimize {
namespace {

Assessment assessed(std::vector<MeasuredRow> rows, const std::optional<Speedup>& to_beat = std::nullopt) {
  for (MeasuredRow& row : rows) {
    if (row.audit.empty()) row.audit = {{Check::accuracy, CheckResult::pass}};
  }
  return assess(verified(std::move(rows)), to_beat);
}

TEST(Gain, ItMustClearTheBandAndTheBiasAndCostNoRowAnything) {
  EXPECT_EQ(assessed({row_with(-0.05)}).fate, Fate::kept);
  EXPECT_EQ(assessed({row_with(-0.03)}).fate, Fate::no_gain);
  EXPECT_EQ(assessed({row_with(-0.1, 0.4)}).fate, Fate::no_gain);
  EXPECT_EQ(assessed({row_with(-0.5), row_with(0)}).fate, Fate::kept);
  EXPECT_TRUE(contains(assessed({row_with(-0.5), row_with(0.1)}).reason, "It is slower"));
  EXPECT_TRUE(contains(assessed({row_with(-0.5), row_with(0.1, 0.3)}).reason, "It may be slower"));
  EXPECT_EQ(assessed({row_with(-0.5)}, Speedup{2, 1.9, 2.1}).fate, Fate::no_gain);

  MeasuredRow moved_to_host = row_with(-0.5);
  moved_to_host.metrics.push_back(metric_with(0.5));
  EXPECT_EQ(assessed({moved_to_host}).fate, Fate::no_gain);
  MeasuredRow wrong = row_with(-0.9);
  wrong.audit = {{Check::timed_outputs, CheckResult::fail}};
  EXPECT_EQ(assessed({row_with(-0.5), wrong}).check, "timed_outputs");
}

TEST(Gain, TheSpeedupIsTheGeometricMean) {
  const Speedup speedup = assessed({row_with(-0.75), row_with(0)}).speedup.value();
  EXPECT_NEAR(speedup.median, 2, 1e-3);
  EXPECT_LT(speedup.low, speedup.median);
  EXPECT_GT(speedup.high, speedup.median);
}

std::vector<Trial> search(const std::vector<Parameter>& parameters, const Setting& peak, std::size_t count) {
  const auto speed = [&](const Setting& setting) {
    double squares = 0;
    for (std::size_t index = 0; index < peak.size(); ++index)
      squares += std::pow(static_cast<double>(setting[index]) - static_cast<double>(peak[index]), 2);
    return 1 / (1 + squares);
  };
  std::vector<Trial> trials{{Setting(peak.size()), speed(Setting(peak.size()))}};
  while (trials.size() <= count) {
    const auto next = next_setting(parameters, trials, trials.size() <= 3 ? Step::explore : Step::refine);
    if (!next) break;
    trials.push_back({*next, speed(*next)});
  }
  return trials;
}

TEST(NextSetting, TriesEachOnceAndMostlyFindsThePeakOf36Within12) {
  const std::vector<Parameter> parameters(2, {.values = std::vector<std::string>(6)});
  std::set<Setting> tried;
  for (const Trial& trial : search(parameters, {2, 3}, 100)) EXPECT_TRUE(tried.insert(trial.setting).second);
  EXPECT_EQ(tried.size(), 36U);
  const auto is_found = [&](const Setting& peak) {
    return std::ranges::count(search(parameters, peak, 12), peak, &Trial::setting) > 0;
  };
  EXPECT_GE(std::ranges::count_if(tried, is_found), 33);  // Blindly, 13.
}

TEST(Archive, NichesFollowTheCodeAndNotItsComments) {
  EXPECT_EQ(niche_of("y = x + 1  # no __shared__ atomics"), Niche{});
  EXPECT_EQ(niche_of("__global__ void f() { __shared__ float s[8]; __syncthreads(); __shfl_down_sync(); }"),
            (Niche{{2, 1, 2}}));
}

Candidate random_candidate(std::mt19937& random, int number) {
  const auto level = [&] { return static_cast<int>(random() % 2); };
  Candidate candidate{
      .number = number, .round = 1 + (number - 1) / 4, .idea = "idea " + std::to_string(number)};
  candidate.niche = {{level(), level(), level()}};
  candidate.fate = static_cast<Fate>(1 + random() % 4);
  const double share = static_cast<double>(random() % 1000) / 1000;
  if (candidate.is_correct())
    candidate.speedup = Speedup{candidate.seems_faster() ? 1.1 + share : 0.2 + 0.8 * share};
  return candidate;
}

void expect_sound_lineage(const Optimization& job, const Candidate& next, const Lineage& lineage) {
  std::vector<int> shown{lineage.parent};
  for (const Candidate* example : lineage.examples) shown.push_back(example->number);
  for (const int number : shown) {
    if (number == 0) continue;
    const Candidate& elite = job.candidate(number);
    ASSERT_TRUE(elite.is_correct() && elite.round < next.round);
    EXPECT_TRUE(std::ranges::none_of(job.candidates, [&](const Candidate& other) {
      return other.round < next.round && other.is_correct() && other.niche == elite.niche &&
             other.speedup->median > elite.speedup->median;
    }));
  }
  const bool opens_round = job.candidates.empty() || job.candidates.back().round < next.round;
  if (opens_round) {
    EXPECT_EQ(lineage.parent, job.contenders().empty() ? 0 : job.contenders().front()->number);
  }
}

TEST(Archive, ParentsAndExamplesAreTheBestOfTheirNiches) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    Optimization job{.id = std::to_string(seed)};
    std::set<int> parents;
    for (int number = 1; number <= 40; ++number) {
      Candidate next = random_candidate(random, number);
      const Lineage lineage = choose_lineage(job, next.round);
      expect_sound_lineage(job, next, lineage);
      parents.insert(next.parent = lineage.parent);
      job.candidates.push_back(next);
    }
    EXPECT_GE(parents.size(), 5U);
  }
}

TEST(Strategy, IsRevisedFromEarlierRoundsAlone) {
  Optimization job;
  job.candidates = {
      {.number = 1, .idea = "Tile", .fate = Fate::kept, .speedup = Speedup{2}},
      {.number = 2, .fate = Fate::rejected, .check = "batch_sizes"},
      {.number = 3, .round = 2, .parent = 1, .idea = "Unroll", .fate = Fate::kept, .speedup = Speedup{1.5}}};
  EXPECT_EQ(strategy_for(job, 1), strategy_for({}, 1));
  EXPECT_FALSE(contains(strategy_for(job, 2), "Unroll"));
  for (const char* part : {"take it further (2.00x its parent): Tile",
                           "did not help (0.75x its parent): Unroll", "Mask the edges"})
    EXPECT_TRUE(contains(strategy_for(job, 3), part));
}

}  // namespace
}  // namespace kernel_gate::optimize
