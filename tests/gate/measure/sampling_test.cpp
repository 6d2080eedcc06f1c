#include "gate/measure/sampling.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <mutex>

#include "tests/support/silence.hpp"

namespace kernel_gate {
namespace {

/// Gives each workload, by its name, a fixed slowdown or a crash.
class ScriptedPairs final : public PairSource {
 public:
  std::unique_ptr<ProcessPair> new_pair(std::uint32_t /*seed*/) override { return std::make_unique<Pair>(); }
  void restart() override { ++restarts; }
  void investigate(Job& job, const Mishap& mishap, const Turn& /*turn*/) override {
    job.give_up(Status::broken_at_head, mishap.failed.failure.cause);
  }

  std::atomic<int> restarts = 0;

 private:
  struct Pair final : ProcessPair {
    std::optional<Mishap> sample(RowPair& pair) override {
      const std::string& name = pair.job->path.head;
      if (name == "crashes") return Mishap{{Side::head, {.cause = "It crashed", .crashed = true}}};
      pair.measurements.front().sample = {.mean = {1, name == "slower" ? 1.5 : 1}, .calls = 10'000};
      return std::nullopt;
    }
    void end() override {}
  };
};

TEST(SamplingLoop, DecidesEveryRowAndConfirmsASlowdownAfterARestart) {
  for (const int parallel : {1, 2}) {
    Roster roster;
    for (const char* name : {"same", "slower", "crashes"}) {
      Job& job = roster.jobs.emplace_back(Job{.path = {name, name}});
      job.cell.configuration = {.workload = name, .runtime = default_runtime};
      job.cell.settings.metrics = {{}};
    }
    ScriptedPairs pairs;
    RunFacts facts;
    Silence silence;
    sample_until_decided(roster, {.parallel = parallel}, pairs, facts, silence);
    const Readings& same = roster.jobs[0].row.metrics.at(0);
    EXPECT_EQ(same.assess().finding, statistics::Finding::equivalent);
    EXPECT_GE(same.samples.size(), statistics::pairs_for_pass);
    EXPECT_TRUE(roster.jobs[1].row.metrics.at(0).assess().blocks);
    EXPECT_EQ(pairs.restarts, 1);
    EXPECT_EQ(roster.jobs[2].row.cause, "It crashed");
  }
}

/// One row that must be timed alone, of which two pairs fit at once.
class BatchedRun final : public PairSource {
 public:
  /// `mishap` befalls the first pair that starts ahead.
  explicit BatchedRun(double ratio, int parallel = 2, std::optional<Mishap> mishap = {})
      : ratio_(ratio), mishap_(std::move(mishap)) {
    Job& job = roster_.jobs.emplace_back(Job{.needs_whole_machine = true});
    job.cell.configuration.runtime = default_runtime;
    job.cell.settings.metrics = {{}};
    Silence silence;
    sample_until_decided(roster_, {.parallel = parallel}, *this, facts, silence);
  }

  std::unique_ptr<ProcessPair> new_pair(std::uint32_t seed) override {
    seeds.insert(seed);
    return std::make_unique<Pair>(*this);
  }
  void restart() override { events += 'R'; }
  void investigate(Job& job, const Mishap& mishap, const Turn& /*turn*/) override {
    job.give_up(Status::broken_at_head, mishap.failed.failure.cause);
  }
  [[nodiscard]] const MeasuredRow& row() const { return roster_.jobs.front().row; }

  std::string events;  ///< `a` for a start ahead, `t` for a pair that is timed, and `R` for a restart.
  std::set<std::uint32_t> seeds;
  RunFacts facts;

 private:
  struct Pair final : ProcessPair {
    explicit Pair(BatchedRun& source) : run(source) {}
    void start_ahead(const RowPair& /*pair*/) override {
      const std::scoped_lock lock(run.mutex_);
      run.events += 'a';
      mishap = std::exchange(run.mishap_, {});
    }
    std::optional<Mishap> sample(RowPair& pair) override {
      if (mishap) return mishap;
      run.events += 't';
      pair.pairs_at_once = 2;
      pair.measurements.front().sample = {.mean = {1, run.ratio_}, .calls = 10'000};
      return std::nullopt;
    }
    void end() override {}

    BatchedRun& run;
    std::optional<Mishap> mishap;
  };

  double ratio_;
  std::optional<Mishap> mishap_;
  std::mutex mutex_;
  Roster roster_;
};

std::string repeated(const std::string& text, int count) {
  return count == 0 ? "" : text + repeated(text, count - 1);
}

TEST(SamplingLoop, PairsStartTogetherButNeverInVainOrBesideOneThatIsTimed) {
  const BatchedRun same(1);
  EXPECT_EQ(same.events, "t" + repeated("aatt", 10) + "t");
  EXPECT_EQ(same.seeds.size(), statistics::pairs_for_pass);
  EXPECT_EQ(BatchedRun(1.5).events, "taattaattRtttt");
  EXPECT_EQ(BatchedRun(1.5, 1).events, "tttttRtttt");
}

TEST(SamplingLoop, AFailureWhileStartingTogetherIsRepeatedAloneUnlessItIsACrash) {
  const BatchedRun crowded(1, 2, Mishap{.failed = {Side::head, {.cause = "Full"}}});
  EXPECT_EQ(crowded.row().metrics.at(0).assess().finding, statistics::Finding::equivalent);
  EXPECT_EQ(std::ranges::count(crowded.events, 'a'), 2);
  EXPECT_EQ(crowded.facts.run_warnings.size(), 1);
  const Failure starved{.cause = "It exited", .log = "cudaMalloc: out of memory", .crashed = true};
  EXPECT_EQ(BatchedRun(1, 2, Mishap{.failed = {Side::head, starved}}).row().status, Status::measured);
  const Failure crash{.cause = "It crashed", .crashed = true};
  EXPECT_EQ(BatchedRun(1, 2, Mishap{.failed = {Side::head, crash}}).row().cause, "It crashed");
}

}  // namespace
}  // namespace kernel_gate
