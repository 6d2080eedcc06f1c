#include "gate/measure/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>

#include "tests/support/reports.hpp"

namespace kernel_gate {
namespace {

/// Drives a schedule as the lanes do, on a made-up clock. Each row is a file of its own.
class ScriptedRun {
 public:
  struct Script {
    double change = 0;
    double noise = 0.001;  ///< Added and taken away in turn.
    double pair_seconds = 1;
    bool needs_whole_machine = false;
  };

  ScriptedRun(const std::vector<Script>& scripts, std::optional<double> budget, int lanes, Timing timing = {})
      : scripts_(scripts), jobs_(scripts.size()), started_(scripts.size()) {
    std::vector<JobGroup> groups;
    for (std::size_t index = 0; index < scripts.size(); ++index) {
      jobs_[index].cell.configuration.runtime = default_runtime;
      jobs_[index].row.metrics.emplace_back();
      jobs_[index].needs_whole_machine = scripts[index].needs_whole_machine;
      groups.push_back({&jobs_[index]});
    }
    timing.budget = budget;
    Schedule schedule(groups, timing, lanes, 1);
    do {
      while (std::ssize(running_) < lanes && start(schedule)) continue;
      if (running_.empty()) break;
      finish_one(schedule);
    } while (now < 1e4);
  }

  [[nodiscard]] const Readings& metric(std::size_t row) const { return jobs_[row].row.metrics.front(); }
  [[nodiscard]] statistics::Assessment assessment(std::size_t row) const {
    return statistics::assess(metric(row).evidence(), {});
  }
  [[nodiscard]] int started(std::size_t row) const { return started_[row]; }

  double now = 0;
  int restarts = 0;
  bool shared_the_machine_wrongly = false;
  /// For each recorded pair of the first row, how often its servers had been restarted.
  std::vector<int> servers_of_first_row;

 private:
  struct Running {
    double ends = 0;
    Turn turn;
    std::optional<RowPair> pair;  ///< Empty for a restart.
  };

  bool start(Schedule& schedule) {
    if (schedule.start_restart()) {
      running_.push_back({.ends = now + 2});
      return true;
    }
    const auto turn = schedule.start_turn();
    if (!turn) return false;
    const auto row = static_cast<std::size_t>(turn->jobs.front() - jobs_.data());
    const Script& script = scripts_[row];
    RowPair pair = schedule.start_pair(jobs_[row]).value();
    pair.started = now;
    pair.ended = now + script.pair_seconds;
    const double noise = started_[row]++ % 2 == 0 ? script.noise : -script.noise;
    pair.measurements.front().sample = {.mean = {1, 1 + script.change + noise}, .calls = 10'000};
    running_.push_back({pair.ended, *turn, pair});
    const auto needs_machine = [](const Running& one) {
      return one.pair && one.pair->job->needs_whole_machine;
    };
    if (running_.size() > 1 && std::ranges::any_of(running_, needs_machine))
      shared_the_machine_wrongly = true;
    return true;
  }

  void finish_one(Schedule& schedule) {
    const auto first = std::ranges::min_element(running_, {}, &Running::ends);
    now = first->ends;
    if (first->pair) {
      if (first->pair->job == jobs_.data()) servers_of_first_row.push_back(first->turn.servers);
      schedule.record(first->turn, *first->pair);
      schedule.end_turn(first->turn);
    } else {
      ++restarts;
      schedule.end_restart();
    }
    running_.erase(first);
  }

  std::vector<Script> scripts_;
  std::vector<Job> jobs_;
  std::vector<int> started_;
  std::list<Running> running_;
};

TEST(Schedule, TwoLanesShareEvenOneRowAndDropNoPair) {
  const ScriptedRun alone({{}}, {}, 1);
  const ScriptedRun shared({{}}, {}, 2);
  EXPECT_EQ(alone.now, 5);
  EXPECT_EQ(shared.now, 4);  // The first pair runs alone, and a sixth has begun when the fifth decides.
  EXPECT_EQ(shared.assessment(0).finding, statistics::Finding::equivalent);
  EXPECT_EQ(std::ssize(shared.metric(0).samples), shared.started(0));
}

TEST(Schedule, ARowThatNeedsTheMachineHasItAlone) {
  const ScriptedRun run({{.change = 0.2}, {.needs_whole_machine = true}, {.pair_seconds = 0.3}}, {}, 2);
  EXPECT_FALSE(run.shared_the_machine_wrongly);
  for (std::size_t row = 0; row < 3; ++row) EXPECT_EQ(run.assessment(row).next, statistics::NextStep::stop);
}

TEST(Schedule, OnlyPairsFromRestartedServersConfirm) {
  for (const int lanes : {1, 2, 4}) {
    const ScriptedRun run({{.change = 0.2}, {.change = 0.2, .pair_seconds = 0.4}, {}}, {}, lanes);
    EXPECT_TRUE(run.assessment(0).blocks);
    EXPECT_TRUE(run.assessment(1).blocks);
    const auto fresh = std::span(run.servers_of_first_row).subspan(run.metric(0).confirm_from.value());
    EXPECT_GT(std::ranges::min(fresh), run.servers_of_first_row.front()) << lanes;
  }
  EXPECT_EQ(ScriptedRun({{}, {}}, {}, 2).restarts, 0);
}

TEST(Schedule, TheLeastPairsAreTakenUnlessTheRowBlocksOrTheBudgetEnds) {
  EXPECT_EQ(ScriptedRun({{}}, {}, 1, {.least_pairs = 20}).started(0), 20);
  EXPECT_EQ(ScriptedRun({{}}, 8, 1, {.least_pairs = 20}).started(0), 8);
  EXPECT_EQ(ScriptedRun({{.change = 0.2}}, {}, 1, {.least_pairs = 20}).started(0), 9);
}

TEST(Schedule, AMarginSparesOnlyTheRowsWithinIt) {
  const auto pairs = [](double change, double margin) {
    return ScriptedRun({{.change = change, .noise = 0.005}}, {}, 1, {.margin = margin}).started(0);
  };
  EXPECT_GT(pairs(-0.02, 0), 20);
  EXPECT_EQ(pairs(-0.02, 0.02), 5);
  EXPECT_EQ(pairs(0.2, 0.02), pairs(0.2, 0));
}

TEST(Schedule, TheMostPairsHoldEvenForASuspect) {
  EXPECT_EQ(ScriptedRun({{.change = 0.2}}, {}, 1, {.most_pairs = 6}).started(0), 6);
}

TEST(Schedule, ANoisySecondMetricCanBeLeftUndecided) {
  for (const bool awaits_all : {false, true}) {
    Job job;
    job.row.metrics = {metric_with(0), metric_with(0, 0.3)};
    EXPECT_EQ(Schedule({{&job}}, {.awaits_all_metrics = awaits_all}, 1, 1).start_pair(job).has_value(),
              awaits_all);
  }
}

TEST(Schedule, ATurnHasNoMorePairsThanFitOrThanComeBeforeADecision) {
  const auto turn_sizes = [](double change, std::size_t fitting) {
    Job job{.needs_whole_machine = true};
    job.cell.configuration.runtime = default_runtime;
    job.row.metrics.push_back({.pairs_wanted = statistics::pairs_for_pass});
    Schedule schedule({{&job}}, {}, 2, 1, 9);
    std::vector<std::size_t> sizes;
    for (;;) {
      if (schedule.start_restart()) schedule.end_restart();
      const auto turn = schedule.start_turn();
      if (!turn) return sizes;
      sizes.push_back(1 + turn->followers.size());
      for (std::size_t index = 0; index < sizes.back(); ++index) {
        RowPair pair = schedule.start_pair(job).value();
        pair.pairs_at_once = fitting;
        pair.measurements.front().sample = {.mean = {1, 1 + change}, .calls = 10'000};
        schedule.record(index == 0 ? *turn : turn->followers[index - 1], pair);
      }
      schedule.end_turn(*turn);
    }
  };
  EXPECT_EQ(turn_sizes(0, 100), (std::vector<std::size_t>{1, 4, 9, 8}));
  EXPECT_EQ(turn_sizes(0, 7), (std::vector<std::size_t>{1, 4, 7, 7, 3}));
  EXPECT_EQ(turn_sizes(0.5, 100), (std::vector<std::size_t>{1, 4, 1, 1, 1, 1}));
}

TEST(Schedule, ASlowdownIsConfirmedThoughTheBudgetEndsJustThen) {
  EXPECT_TRUE(ScriptedRun({{.change = 2}}, 5, 1).assessment(0).blocks);
}

TEST(Schedule, TheBudgetIsWallTime) {
  for (const int lanes : {1, 2}) {
    const ScriptedRun run({{.change = 0.02, .noise = 0.1}, {.change = 0.02, .noise = 0.1}}, 20, lanes);
    EXPECT_EQ(run.now, 20);
    EXPECT_EQ(run.started(0) + run.started(1), 20 * lanes);
  }
}

TEST(Schedule, OnlyASuspectedSlowdownOutlastsTheBudgetAndOnlyTheDefaultOne) {
  const ScriptedRun::Script faint{.change = 0.034, .noise = 0.04};
  const ScriptedRun by_default({faint}, {}, 1);
  EXPECT_TRUE(by_default.assessment(0).blocks);
  EXPECT_GT(by_default.now, 70);
  EXPECT_LT(ScriptedRun({faint}, 60, 1).now, 65);
  EXPECT_EQ(ScriptedRun({{.change = 0.02, .noise = 0.1}}, {}, 1).now, 60);
  EXPECT_EQ(ScriptedRun({{.change = 0.02, .noise = 0.1}}, {}, 1, {.is_brief = true}).now, 12);
}

TEST(Schedule, ARowAtTheBandsEdgeDoesNotHoldUpAFailure) {
  const std::vector<ScriptedRun::Script> rows{{.change = 1, .pair_seconds = 0.1},
                                              {.change = 0.02, .noise = 0.03, .pair_seconds = 0.1}};
  const ScriptedRun hurried(rows, std::nullopt, 1, {.hurries_after_failure = true});
  EXPECT_TRUE(hurried.assessment(0).blocks);
  EXPECT_EQ(hurried.started(1), 12);
  EXPECT_GT(ScriptedRun(rows, std::nullopt, 1).started(1), 100);
  EXPECT_GT(ScriptedRun({rows[1]}, std::nullopt, 1, {.hurries_after_failure = true}).started(0), 100);
}

}  // namespace
}  // namespace kernel_gate
