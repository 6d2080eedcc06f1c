#include <gtest/gtest.h>

#include "gate/execute/travel.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/system/git.hpp"
#include "gate/system/scratch.hpp"
#include "gate/workflows/calibrate.hpp"
#include "gate/workflows/verify.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/silence.hpp"

namespace kernel_gate {
namespace {

/// Runs nothing. Its one row is slower by what the task injects, and by `change`.
struct ScriptedExecutor final : Executor {
  Measurements execute(const Task& task, Progress& /*progress*/) override {
    tasks.push_back(task);
    Measurements run{task.facts, {row_with(change + task.timing.value().injected_slowdown)}};
    run.budget_seconds = 20;
    if (task.audit) run.rows.front().audit = {{Check::accuracy, CheckResult::pass}};
    return run;
  }

  double change = 0;
  std::vector<Task> tasks;
};

/// As for another machine, nothing but bytes goes either way.
struct ExecutorBehindFiles final : Executor {
  Measurements execute(const Task& task, Progress& progress) override {
    const Scratch scratch;
    const auto carried = [&](const std::string& bytes) {
      write_file(scratch.path() / "parcel", bytes);
      return read_input_file(scratch.path() / "parcel", bytes.size());
    };
    return unpack_measurements(
        carried(pack(any_executor().execute(unpack_task(carried(pack(task))), progress))));
  }
};

class Workflow : public testing::Test {
 protected:
  void SetUp() override {
    write_file(request_.directory / ".kernel-gate.yml",
               "workloads: [w.py]\nruntimes: [python]\ndevice: cpu\n");
    write_workload("1");
    repository_.run({"init", "--quiet", "--initial-branch=main"});
    commit();
  }

  void commit() const {
    repository_.run({"add", "--all"});
    repository_.run({"-c", "user.name=test", "-c", "user.email=", "commit", "--quiet", "--message=change"});
  }

  void write_workload(const std::string& result) const {
    write_file(
        request_.directory / "w.py",
        "def make_inputs(batch_size, dtype, device):\n  return (1,)\ndef run(x):\n  return " + result + "\n");
  }

  Scratch scratch_;
  Request request_{.directory = scratch_.path()};
  Git repository_{scratch_.path(), {{"GIT_CONFIG_GLOBAL", "/dev/null"}}};
  ScriptedExecutor executor_;
  Silence silence_;
};

TEST_F(Workflow, ATaskAndItsMeasurementsSurviveATripThroughFiles) {
  write_workload("1 / 0");
  ExecutorBehindFiles executor;
  const Report report = run_gate(request_, false, executor, silence_);
  EXPECT_EQ(report.outcome, Outcome::fail);
  EXPECT_EQ(report.rows.at(0).status, Status::broken_at_head);
  EXPECT_TRUE(contains(report.rows.at(0).cause, "ZeroDivisionError"));
}

TEST_F(Workflow, ASlowdownFailsARunButNotAVerification) {
  executor_.change = 0.5;
  EXPECT_EQ(run_gate(request_, false, executor_, silence_).outcome, Outcome::fail);
  request_.audit.emplace();
  const Report verification = verify(request_, {"w.py", "w.py"}, executor_, silence_);
  EXPECT_EQ(verification.decision, Decision::accepted);
  EXPECT_EQ(verification.outcome, Outcome::warn);
}

TEST_F(Workflow, OnlyAMergeThatJoinsTheHistoryTakesMorePairs) {
  const auto least_pairs = [&](bool joins_history) {
    run_gate(request_, joins_history, executor_, silence_);
    return executor_.tasks.back().timing->least_pairs;
  };
  write_workload("2");
  EXPECT_EQ(least_pairs(true), 0U);
  commit();
  request_.flags.refs.base = {"HEAD~1", "--base"};
  EXPECT_EQ(least_pairs(true), statistics::pairs_for_history);
  EXPECT_EQ(least_pairs(false), 0U);
}

TEST_F(Workflow, CalibrationTellsFalseAlarmsFromDetections) {
  const Calibration calibration = calibrate(request_, 2, 0.3, executor_, silence_);
  EXPECT_EQ(calibration.metrics.at(0).false_alarms, 0);
  EXPECT_EQ(calibration.metrics.at(0).detections, 2);
}

}  // namespace
}  // namespace kernel_gate
