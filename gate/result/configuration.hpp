#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/vocabulary.hpp"

// What ran, and where.
namespace kernel_gate {

inline constexpr const char* script_runtime = "script";
inline constexpr const char* pytest_runtime = "pytest";

/// One cell of the matrix.
struct Configuration {
  std::string workload;  ///< Relative to the repository's root.
  std::optional<std::string> case_name;
  std::string runtime;
  std::string dtype;
  std::int64_t batch_size = 1;
  int threads = 1;
  Device device = Device::cpu;
  std::string runner;  ///< Empty unless its run was on several.

  /// Whether it comes from a user's own benchmark, which chooses its dtypes and sizes itself.
  [[nodiscard]] bool is_of_suite() const { return runtime == script_runtime || runtime == pytest_runtime; }
  /// Stable across runs, and different for any two configurations.
  [[nodiscard]] std::string key() const;
};

/// Of a million items, where a call takes `seconds` for a batch of them.
double cost_of_a_million(double seconds, std::int64_t batch_size, double price_an_hour);

struct Revision {
  std::string commit;
  bool dirty = false;
  std::string python_version;
  std::string torch_version;
};

struct Machine {
  std::string cpu;
  int cores = 0;
  std::int64_t memory_bytes = 0;
  std::string system;
  std::optional<std::string> gpu;
  std::vector<std::string> labels;  ///< Sorted.
};

}  // namespace kernel_gate
