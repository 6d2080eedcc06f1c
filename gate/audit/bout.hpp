#pragma once

#include <optional>

#include "gate/audit/referee.hpp"

namespace kernel_gate::audit {

/// The candidate is right only with the weights that it was made with.
struct NeedsEarlyWeights {};

/// Two loaded workers, on the reference's inputs for one cell. Faults of either are thrown as WorkerFailed.
class Bout {
 public:
  /// Makes the reference's inputs. The candidate hears nothing until `admit_candidate`.
  Bout(const Workers& workers, Oracle& oracle, Cell cell, RowAudit& audit);
  Bout(const Bout&) = delete;
  Bout& operator=(const Bout&) = delete;

  [[nodiscard]] ForkedWorker& worker(Side side) const { return *workers_[side]; }
  [[nodiscard]] const Cell& cell() const { return cell_; }
  [[nodiscard]] const InputSet& inputs() const { return inputs_; }
  [[nodiscard]] const InputFacts& facts() const { return facts_; }
  Referee& referee() { return referee_; }

  /// Lets the reference show what it writes, and how much of that is not finite.
  void study_reference();
  /// Needs `study_reference`, for this row, in any bout.
  void admit_candidate();
  void prepare_reference();

  /// Empty if the reference raises on these values, or they take it beyond the finite.
  std::optional<Trial> ask_reference(const Draw& draw);
  /// Why `ask_reference` was last empty.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  /// Gives the outputs. The candidate's come under the reference's paths.
  Values call(Side side, const FreshCall& call, std::optional<Clock> clock);
  /// The same for the last call of a burst.
  Watched<Values> collect(Side side);

  /// Rejects outputs that are missing, extra or of another kind.
  void require_same_form(const Values& expected, const Values& found);
  /// That, and then their values, for which `check` is to blame. For `accuracy`, it may throw
  /// NeedsEarlyWeights.
  Grade require_right(Trial& trial, const Values& found, Check check);
  /// After both sides have made `last`.
  void require_unchanged_inputs(const FreshCall& last);
  void require_no_tampering();

 private:
  [[nodiscard]] Values under_references_paths(Side side, const Values& outputs) const;
  void prepare_candidate();
  void pair_inputs(const Values& theirs);
  void give_candidate(const Values& values);
  /// Tries a failed call again with the weights that make_inputs gave, and leaves them so.
  bool is_right_with_first_weights(const Trial& trial);
  /// By default cuDNN may use TF32, and whether it does depends on shapes and layouts.
  bool is_right_but_for_cudnn(Trial& trial, const Grade& grade);
  [[nodiscard]] std::string hint_at_cause(Check check) const;
  [[nodiscard]] std::optional<std::string> path_at_head(const std::string& path) const;

  const Workers& workers_;
  Cell cell_;
  RowAudit& audit_;
  InputFacts facts_;
  Abridging abridging_;
  InputSet inputs_;
  Referee referee_;
  std::map<std::string, std::string> twins_;  ///< From the reference's paths to the candidate's.
  bool makes_state_late_ = false;
  std::optional<std::size_t> usual_non_finite_;
  std::string refusal_;
};

}  // namespace kernel_gate::audit
