#include "gate/workflows/profile.hpp"

#include "gate/judge/judge.hpp"
#include "gate/remote/any_executor.hpp"

namespace kernel_gate {

ProfileRun profile_working_tree(Request request, const Profiling& profiling, Executor& executor,
                                Progress& progress) {
  request.flags.scope.settings.outputs = Reaction::ignore;
  request.flags.scope.settings.memory = Reaction::warn;
  Plan plan = plan_working_tree(request);
  plan.task.timing.reset();
  plan.task.profiling = profiling;
  progress.stage("Copying the working tree");
  const Record record{executor.execute(plan.task, progress), plan.policy};
  require_runners_reached(record.measurements);
  const Report report = judge(record);

  ProfileRun run{report.machine, report.revisions.head, report.run_warnings};
  for (const Row& row : report.rows) {
    const Profile none{row.configuration, row.cause, row.log, row.verdict == Verdict::broken};
    run.profiles.push_back(record.measurements.rows[run.profiles.size()].profile.value_or(none));
  }
  return run;
}

}  // namespace kernel_gate
