#include "gate/workflows/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/judge/judge.hpp"
#include "gate/plan/lent_workloads.hpp"

namespace kernel_gate {
namespace {

/// A file that one of the commits has was added or removed by the change, and is left so.
void lend_todays_workloads(Task& task) {
  const Git repository(task.repository);
  for (const std::string& path : lendable_workloads(repository, task.matrix.head, task.matrix.flags)) {
    const auto has_it = [&](Side side) {
      return repository.ask({"cat-file", "-e", task.trees[side].commit + ":" + path}).has_value();
    };
    if (std::ranges::any_of(both_sides, has_it)) continue;
    task.lent_files.push_back(path);
    task.facts.notes.push_back(fmt::format("Neither commit has `{}`, so both ran the working tree's.", path));
  }
}

}  // namespace

Report carry_out(const Plan& plan, Executor& executor, Progress& progress) {
  try {
    return judge({executor.execute(plan.task, progress), plan.policy});
  } catch (const Stopped<Measurements>& stopped) {
    throw Stopped<Report>{{stopped.signal}, judge({stopped.findings, plan.policy})};
  }
}

Report run_gate(const Request& request, bool joins_history, Executor& executor, Progress& progress) {
  Plan plan = plan_change(request);
  if (!plan.task.trees.head.is_working_tree && !request.enforce_base) lend_todays_workloads(plan.task);
  if (joins_history && plan.task.facts.measures_a_merge())
    plan.task.timing->least_pairs = statistics::pairs_for_history;
  // Under `strict`, an undecided row would still fail once the label has accepted the slower one.
  plan.task.timing->hurries_after_failure = !plan.task.timing->budget && !plan.policy.strict;
  plan.task.timing->spares_unreached = !request.audit && !plan.task.matrix.times_all();
  const auto& [base, head] = plan.task.trees;
  progress.stage(fmt::format("Comparing {} with {}",
                             head.is_working_tree ? "the working tree" : head.commit.substr(0, 7),
                             base.is_working_tree ? "itself on other packages" : base.commit.substr(0, 7)));
  return carry_out(plan, executor, progress);
}

}  // namespace kernel_gate
