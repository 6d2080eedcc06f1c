#pragma once

#include "gate/remote/dealing.hpp"
#include "gate/remote/session.hpp"

namespace kernel_gate::remote {

/// One try at a hand, which knows what follows if its job is lost. Nothing of a lost job is used.
///
/// The hand is run again, once. If it is lost again, and the cluster did not say that it was to blame, the
/// workload may be killing its job. Base then runs against itself for as long. If that lasts, each workload
/// gets a last try on its own, and one that is lost a third time is broken at head.
class Attempt {
 public:
  struct Result {
    std::optional<Played> played;
    std::vector<Attempt> further;
    bool has_lost_job = false;
  };

  /// `deal` must outlive it.
  Attempt(const Deal& deal, Hand hand) : deal_(&deal), hand_(std::move(hand)) {}

  [[nodiscard]] const Deal& deal() const { return *deal_; }
  [[nodiscard]] const Hand& hand() const { return hand_; }

  /// Takes on the rows of another first try, to save its imports. False if it cannot.
  bool absorb(const Attempt& other);

  Result make(Session& session, Shipment& shipment, Progress& progress) const;

 private:
  enum class Step { first, second, without_head, last };

  void run_without_head(Session& session, Shipment& shipment) const;
  [[nodiscard]] Result after(const Lost& lost, double seconds, Progress& progress) const;

  const Deal* deal_;
  Hand hand_;
  Step step_ = Step::first;
  double longest_lost_seconds_ = 0;
};

}  // namespace kernel_gate::remote
