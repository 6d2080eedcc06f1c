#include "gate/remote/attempt.hpp"

#include <fmt/format.h>

#include "gate/execute/executor.hpp"

namespace kernel_gate::remote {

bool Attempt::absorb(const Attempt& other) {
  constexpr std::size_t most_rows_together = 16;  // More are worth leaving for a job that may yet start.
  if (hand_.jobs.size() + other.hand_.jobs.size() > most_rows_together) return false;
  if (step_ != Step::first || other.step_ != Step::first || deal_ != other.deal_ || hand_.of_suites.count > 1)
    return false;
  hand_.jobs.insert(hand_.jobs.end(), other.hand_.jobs.begin(), other.hand_.jobs.end());
  return true;
}

Attempt::Result Attempt::make(Session& session, Shipment& shipment, Progress& progress) const {
  const Stopwatch running;
  try {
    if (step_ != Step::without_head)
      return {Played{hand_.runner, session.carry_out(shipment.order(deal_->task_for(hand_)), shipment)}};
    run_without_head(session, shipment);
  } catch (const Lost& lost) {
    return after(lost, running.seconds(), progress);
  }
  Result result;
  for (Hand& alone : hand_.by_workload())
    result.further.emplace_back(*deal_, std::move(alone)).step_ = Step::last;
  return result;
}

// For as long as the lost jobs lasted: a network or a login node may end whatever takes a certain time.
void Attempt::run_without_head(Session& session, Shipment& shipment) const {
  const std::set<std::string> new_workloads = deal_->new_workloads();
  Hand old = hand_;
  std::erase_if(old.jobs, [&](const Job* job) {
    return !job->is_runnable() || new_workloads.contains(job->path.head);
  });
  Task task = deal_->task_for(old);
  if (task.timing) task.timing->spares_unreached = false;
  const Order order = shipment.order_without_head(std::move(task), new_workloads);
  const Stopwatch running;
  try {
    do {
      session.carry_out(order, shipment);
    } while (running.seconds() < longest_lost_seconds_);
  } catch (const Stopped<Measurements>& stopped) {
    throw Interrupted{stopped.signal};  // These rows say nothing of head.
  }
}

Attempt::Result Attempt::after(const Lost& lost, double seconds, Progress& progress) const {
  const auto give_up = [&](Status status, const std::string& cause) {
    return Result{deal_->give_up(hand_, status, cause, lost.log), {}, true};
  };
  if (step_ == Step::without_head)
    return give_up(
        Status::unreachable,
        fmt::format("Its job was lost twice, and then again with base's code alone ({}). Check the "
                    "runner, and that the job has enough memory",
                    lost.what()));
  if (step_ != Step::first && lost.is_clusters_doing())
    return give_up(Status::unreachable, fmt::format("Its job was lost, and lost again ({})", lost.what()));
  if (step_ == Step::last)
    return give_up(
        Status::broken_at_head,
        fmt::format("It kills its own job: that ended three times with head's code ({}), and lasted "
                    "with base's alone. Look for a signal that it sends, or for more memory than the "
                    "job has",
                    lost.what()));
  Attempt next = *this;
  next.step_ = step_ == Step::first ? Step::second : Step::without_head;
  next.longest_lost_seconds_ = std::max(longest_lost_seconds_, seconds);
  progress.announce(fmt::format("A job was lost ({}). {}", lost.what(),
                                step_ == Step::first
                                    ? "Its rows are run again."
                                    : "Base now runs alone, to see whether head is the cause."));
  return {std::nullopt, {std::move(next)}, true};
}

}  // namespace kernel_gate::remote
