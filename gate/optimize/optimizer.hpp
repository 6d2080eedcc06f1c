#pragma once

#include <functional>

#include "gate/optimize/job_folder.hpp"
#include "gate/optimize/order.hpp"
#include "gate/optimize/proposer.hpp"
#include "gate/system/progress.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate::optimize {

/// One sitting of a job, new or stored. Whatever it throws, the job is left ready to be resumed.
class Optimizer {
 public:
  /// `origin` is stored with a new job, and with new flags for an old one.
  Optimizer(Order order, JobFolder& folder, JobOrigin origin, Observer& observer);

  /// Checks the key and the reference; proposes and verifies until a limit; measures the winner again.
  Optimization search();
  /// Makes a kept candidate the winner. It is measured again, unless it has won under these flags and beside
  /// these sources. Throws UsageError if it is not kept, or its gain does not hold.
  Optimization pick(int number);

 private:
  Optimization sit(const std::function<void()>& work);
  [[nodiscard]] bool has_never_answered() const;
  void open_model();
  void open_subject();
  void begin(const Report& baseline);
  void note_conditions();
  void open_proposer(const Report& baseline);
  [[nodiscard]] int next_round() const;
  [[nodiscard]] double seconds_kept_back() const;
  [[nodiscard]] Allowance allowance() const;
  [[nodiscard]] std::optional<std::string> reason_to_end() const;
  /// False if the limit on time, less the seconds that are `kept_back`, cut it short.
  bool within_limit(double kept_back, const std::function<void()>& work) const;
  void run_rounds();
  void propose();
  [[nodiscard]] bool is_time_to_verify() const;
  void verify_pending();
  [[nodiscard]] bool is_time_to_audit() const;
  /// In full and with new seeds. Empty if the candidate is dropped.
  std::optional<Winner> audit(int number);
  void crown(Winner winner);
  void choose_winner();
  void settle_for_first_figure();
  void prepare();
  void save();

  Order order_;
  JobFolder& folder_;
  JobOrigin origin_;
  Observer& observer_;
  Optimization job_;
  double earlier_seconds_ = 0;
  Stopwatch sitting_;
  double seconds_to_confirm_ = 0;  ///< What auditing the winner is expected to take.
  std::unique_ptr<Model> model_;
  std::optional<Subject> subject_;
  std::unique_ptr<Proposer> proposer_;
};

}  // namespace kernel_gate::optimize
