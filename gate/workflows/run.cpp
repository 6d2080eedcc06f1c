#include "gate/workflows/run.hpp"

#include <fmt/format.h>

#include "gate/judge/judge.hpp"

namespace kernel_gate {

Report carry_out(const Plan& plan, Executor& executor, Progress& progress) {
  try {
    return judge({executor.execute(plan.task, progress), plan.policy});
  } catch (const Stopped<Measurements>& stopped) {
    throw Stopped<Report>{{stopped.signal}, judge({stopped.findings, plan.policy})};
  }
}

Report run_gate(const Request& request, bool joins_history, Executor& executor, Progress& progress) {
  Plan plan = plan_change(request);
  if (joins_history && plan.task.facts.measures_a_merge())
    plan.task.timing->least_pairs = statistics::pairs_for_history;
  // Under `strict`, an undecided row would still fail once the label has accepted the slower one.
  plan.task.timing->hurries_after_failure = !plan.task.timing->budget && !plan.policy.strict;
  const Matrix& matrix = plan.task.matrix;
  const bool base_times_all = matrix.is_base_binding && matrix.base->time_all.value_or(false);
  plan.task.timing->spares_unreached = !request.audit && !base_times_all &&
                                       !matrix.flags.time_all.value_or(matrix.head.time_all.value_or(false));
  const auto& [base, head] = plan.task.trees;
  progress.stage(fmt::format("Comparing {} with {}",
                             head.is_working_tree ? "the working tree" : head.commit.substr(0, 7),
                             base.is_working_tree ? "itself on other packages" : base.commit.substr(0, 7)));
  return carry_out(plan, executor, progress);
}

}  // namespace kernel_gate
