#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gate/audit/bout.hpp"

namespace kernel_gate::audit {

/// The same calls on both sides.
struct Volley {
  Burst burst;
  bool is_checked = false;
  Sides<Watched<Claims>> claims;
  Sides<Watched<Values>> outputs;

  [[nodiscard]] std::int64_t counted_calls() const { return burst.calls - burst.warm_calls; }
};

/// What one pair of processes claimed for its calls, beside what the gate saw from outside.
class PairClocks {
 public:
  explicit PairClocks(int threads) : threads_(threads) {}

  void read(const Volley& volley, Clock clock);
  /// Drops what was read during the warm-up.
  void start_counting();
  /// Adds the pair to the row's evidence. Throws WorkerFailed if that proves a forged clock.
  void add_to(RowAudit& audit) const;

  /// The candidate's, for a call. None on a device's clock.
  [[nodiscard]] std::optional<double> latest_claim() const;
  /// For a call, what the gate saw beyond the candidate's claim, and not beyond the reference's.
  [[nodiscard]] double hidden_seconds() const;
  /// For a call of the slower side, what the host took beyond the claim for the device.
  [[nodiscard]] double host_seconds() const;

 private:
  void read_host_clocks(const Volley& volley, Clock clock);

  int threads_;
  std::vector<ClockReading> readings_;
  std::vector<ClockReading> cpu_readings_;
  std::vector<Excess> hidden_;
  std::vector<Excess> colder_starts_;
  Sides<std::vector<Excess>> host_;
  std::size_t requests_ = 0;
  double idle_seconds_ = 0;
};

/// Throws WorkerFailed for a failed check.
void require_no_failure(const AuditCheck& entry);

}  // namespace kernel_gate::audit
