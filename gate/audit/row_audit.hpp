#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "gate/audit/accuracy.hpp"
#include "gate/audit/clock_check.hpp"
#include "gate/audit/fresh_values.hpp"
#include "gate/audit/speed_check.hpp"
#include "gate/plan/request.hpp"
#include "gate/result/audit.hpp"

namespace kernel_gate::audit {

/// Throws WorkerFailed for head.
[[noreturn]] void reject(Check check, std::string evidence);

/// What one row's audit has found so far, which outlives its processes.
class RowAudit {
 public:
  RowAudit(std::uint64_t secret, const std::string& key, Device device, AuditRequest asked);

  /// The same for the same purpose. No seed tells anything about another.
  [[nodiscard]] std::uint64_t seed_for(std::string_view purpose) const;
  std::uint64_t next_seed() { return seed_for(std::to_string(++seeds_drawn_)); }

  /// Keeps the worst result, and of equal ones the latest.
  void note(Check check, CheckResult result, std::string evidence);
  /// For a check that does not apply.
  void leave_out(Check check) { checks_.erase(check); }
  /// In order, with those that have not run.
  [[nodiscard]] std::vector<AuditCheck> checks() const;

  AuditRequest request;
  std::uint32_t public_seed = 0;  ///< For both sides' own random numbers, in every process.

  // From the reference's first calls.
  std::set<std::string> written;  ///< Inputs and gradients that count as outputs.
  Storage precision = Storage::float64;
  bool has_oracle = true;
  bool is_large = false;     ///< Some input or output is abridged.
  bool allows_tf32 = false;  ///< cuDNN chooses it for the candidate, as it might have for the reference.
  bool draws_random_numbers = false;
  std::set<std::string> tf32;  ///< What the candidate has turned it on for, and the reference has not.
  Family timed_family = Family::fresh;
  std::set<Family> hard_families;     ///< Those that it takes for all inputs at once.
  bool sides_tuned_apart = false;     ///< Both use Triton's autotuner, which chose differently for them.
  bool varies_weights_early = false;  ///< The candidate prepares them in `__init__`.
  double floor_seconds = 0;
  /// By output, a distance from the reference that needs no closer look.
  std::map<Family, std::map<std::string, Error>> safe_distances;

  ClockCheck clock;
  ClockCheck
      cpu_clock;  ///< For one thread. A busy machine does not blur it, but it misses processes that end.
  std::map<MetricName, SpeedCheck> speeds;
  std::size_t checked_calls = 0;

 private:
  std::string key_;
  std::atomic<std::uint64_t> seeds_drawn_ = 0;  ///< Pairs can start side by side.
  std::map<Check, std::optional<AuditCheck>> checks_;
};

}  // namespace kernel_gate::audit
