#include "gate/worker/invocation.hpp"

#include <gtest/gtest.h>

#include <random>

namespace kernel_gate {
namespace {

constexpr std::string_view google_json = R"(A line of the program's own.
{
  "benchmarks": [
    {"name": "sort/8", "run_name": "sort/8", "real_time": 2.0, "time_unit": "us"},
    {"name": "sort/8", "run_name": "sort/8", "real_time": 4.0, "time_unit": "us"},
    {"name": "sort/8_mean", "run_name": "sort/8", "aggregate_name": "mean", "real_time": 3.0, "time_unit": "us"},
    {"name": "sort/8_cv", "run_name": "sort/8", "aggregate_name": "cv", "real_time": 0.4,
     "rate": NaN
    },
    {"name": "copy_mean", "run_name": "copy", "aggregate_name": "mean", "real_time": 5, "time_unit": "ms"},
    {"name": "absent", "skipped": true},
    {"name": "instant", "real_time": 0}
  ]
}
And another.)";

TEST(BenchmarkJson, RepetitionsAreAveragedAndAggregatesStandInForThem) {
  const Invocation invocation{.benchmarks = read_benchmark_json(google_json)};
  ASSERT_EQ(invocation.benchmarks.size(), 3U);
  EXPECT_DOUBLE_EQ(invocation.find("sort/8")->seconds, 3e-6);
  EXPECT_DOUBLE_EQ(invocation.find("copy")->seconds, 5e-3);
  EXPECT_EQ(invocation.find("instant")->error, "It reports no positive time");
}

TEST(BenchmarkJson, DamagedTextIsRefusedOrGivesOnlyUsableTimes) {
  const std::string letters = "{}[]\",:-0e9x \n";
  std::mt19937 random(1);
  int refused = 0;
  constexpr int trials = 2000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string text(google_json);
    text[random() % text.size()] = letters[random() % letters.size()];
    try {
      for (const ReportedBenchmark& benchmark : read_benchmark_json(text))
        EXPECT_TRUE(benchmark.seconds > 0 || !benchmark.error.empty()) << text;
    } catch (const std::invalid_argument&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, trials / 10);
  EXPECT_LT(refused, trials * 9 / 10);
}

}  // namespace
}  // namespace kernel_gate
