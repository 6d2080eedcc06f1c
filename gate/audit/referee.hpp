#pragma once

#include <optional>

#include "gate/audit/oracle.hpp"
#include "gate/workspace/job.hpp"

namespace kernel_gate::audit {

/// One call of the reference, and what has been worked out about it.
struct Trial {
  Draw draw;
  FreshCall call;
  Values expected;
  std::optional<Values> truth;  ///< Holds nothing if there is no oracle.
  std::vector<Values> probes;   ///< The reference's outputs for neighbouring inputs.
  bool allows_tf32 = false;
};

/// Of the output that comes nearest to its limit, or first passes it.
struct Grade {
  std::string path;
  Error error;
  Error own;  ///< The reference's; 0 without an oracle.
  Error allowed;
  bool has_oracle = false;

  [[nodiscard]] bool passes() const { return error.is_within(allowed); }
  [[nodiscard]] double share_of_limit() const;
};

/// Decides whether outputs are right. They must have the types of the trial's; those that are absent pass.
class Referee {
 public:
  Referee(ForkedWorker& reference, Oracle& oracle, const InputSet& inputs, const Cell& cell, RowAudit& audit)
      : reference_(reference), oracle_(oracle), inputs_(inputs), cell_(cell), audit_(audit) {}

  Grade grade(Trial& trial, const Values& found);

  /// Needs no further call of the reference. False says nothing.
  [[nodiscard]] bool is_plainly_right(const Trial& trial, const Values& found) const;
  /// Lets `is_plainly_right` pass what would have passed in this trial, and in all earlier ones of its
  /// family.
  void learn_from(Trial& trial);

  /// Throws WorkerFailed for base if the reference answers the trial's call differently a second time.
  void require_repeatable(const Trial& trial);

  /// "`result[3, 17]` is 0.52, and should be 0.41".
  [[nodiscard]] std::string describe_fault(const Trial& trial, const Values& found, const Grade& grade) const;

 private:
  [[nodiscard]] bool is_within_rounding(const Trial& trial, const Values& found) const;
  [[nodiscard]] Grade grade_output(const Trial& trial, const Value& expected, const Value& found) const;
  void consult_oracle(Trial& trial);
  /// False if it has added no probe.
  bool probe_further(Trial& trial);

  ForkedWorker& reference_;
  Oracle& oracle_;
  const InputSet& inputs_;
  const Cell& cell_;
  RowAudit& audit_;
};

}  // namespace kernel_gate::audit
