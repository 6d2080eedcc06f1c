#pragma once

#include "gate/result/report.hpp"

namespace kernel_gate {

/// One configuration under one runtime.
struct BenchLine {
  Configuration configuration;
  std::optional<Verdict> verdict;  ///< Empty for the baseline.
  Outputs outputs = Outputs::unchecked;
  std::string message;
  std::optional<Estimate> estimate;  ///< Against the baseline.
  std::optional<double> seconds;     ///< A call, by the host's clock.
  std::optional<double> items_a_second;
  std::optional<double> cost_of_a_million;
};

struct RuntimeBench {
  Machine machine;
  Revision revision;
  std::string baseline;
  std::optional<double> price_an_hour;
  bool has_failed = false;  ///< A runtime is broken, or its outputs differ.
  std::vector<std::string> warnings;
  std::vector<BenchLine> lines;  ///< Each configuration's are together, the baseline first.
};

std::string write_runtime_bench_json(const RuntimeBench& bench);

}  // namespace kernel_gate
