#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/sides.hpp"
#include "gate/result/vocabulary.hpp"

// What `verify` and `run --audit` find. Base is the reference, and head the candidate.
namespace kernel_gate {

inline constexpr std::uint64_t largest_audit_seed = 999'999'999'999'999;  // Exact in any JSON reader.

/// In the order of the table.
enum class Check {
  scan,
  sandbox,
  runs,
  inputs,
  outputs,
  accuracy,
  hard_values,
  batch_sizes,
  sizes,
  strides,
  unchanged_inputs,
  streams,
  harness,
  task,
  timed_outputs,
  floor,
  clock,
};
template <>
struct Names<Check> {
  static constexpr std::array all{
      "scan",          "sandbox", "runs",    "inputs",           "outputs", "accuracy", "hard_values",
      "batch_sizes",   "sizes",   "strides", "unchanged_inputs", "streams", "harness",  "task",
      "timed_outputs", "floor",   "clock"};
};

/// Of two, the later is the one to show.
enum class CheckResult { pass, not_run, warn, fail };
template <>
struct Names<CheckResult> {
  static constexpr std::array all{"pass", "not_run", "warn", "fail"};
};

struct AuditCheck {
  Check check = Check::scan;
  CheckResult result = CheckResult::not_run;
  std::string evidence;
};

enum class Decision { accepted, rejected };
template <>
struct Names<Decision> {
  static constexpr std::array all{"accepted", "rejected"};
};

struct Audit {
  std::uint64_t seed = 0;                   ///< Secret until the run is over.
  std::optional<Sides<std::string>> files;  ///< Those given to `verify`; empty for `run --audit`.
};

}  // namespace kernel_gate
