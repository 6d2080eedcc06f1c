#include "gate/workflows/run.hpp"

#include <fmt/format.h>

#include "gate/judge/judge.hpp"

namespace kernel_gate {

Report carry_out(const Plan& plan, Executor& executor, Progress& progress) {
  return judge({executor.execute(plan.task, progress), plan.policy});
}

Report run_gate(const Request& request, bool joins_history, Executor& executor, Progress& progress) {
  Plan plan = plan_change(request);
  if (joins_history && plan.task.facts.measures_a_merge())
    plan.task.timing->least_pairs = statistics::pairs_for_history;
  const auto& [base, head] = plan.task.trees;
  progress.stage(fmt::format("Comparing {} with {}",
                             head.is_working_tree ? "the working tree" : head.commit.substr(0, 7),
                             base.is_working_tree ? "itself on other packages" : base.commit.substr(0, 7)));
  return carry_out(plan, executor, progress);
}

}  // namespace kernel_gate
