#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernel_gate {

struct ReportedBenchmark {
  std::string name;
  double seconds = 0;  ///< For one iteration; the mean of any repetitions.
  std::string error;   ///< Why it has no time.
};

/// One run of an executable.
struct Invocation {
  double wall_seconds = 0;
  std::vector<ReportedBenchmark> benchmarks;  ///< Empty if it wrote no JSON.

  /// Null if there is none of that name.
  [[nodiscard]] const ReportedBenchmark* find(const std::string& name) const;
};

/// The benchmarks in Google Benchmark's or nvbench's JSON, without those that it skipped. Lines may come
/// before it. Throws std::invalid_argument with the cause if there are none.
std::vector<ReportedBenchmark> read_benchmark_json(std::string_view text);

}  // namespace kernel_gate
