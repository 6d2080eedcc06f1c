#include "gate/workflows/bench.hpp"

#include "gate/judge/judge.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/workflows/runtime_summary.hpp"

namespace kernel_gate {

RuntimeBench bench_runtimes(const Request& request, const std::string& baseline,
                            std::optional<double> price_an_hour, Executor& executor, Progress& progress) {
  Plan plan = plan_working_tree(request);
  plan.task.matrix.baseline_runtime = baseline;
  plan.task.timing->earns_pass = false;
  progress.stage("Comparing runtimes with " + baseline);
  const Record record{executor.execute(plan.task, progress), plan.policy};
  require_runners_reached(record.measurements);
  return summarise_runtimes(judge(record), baseline, price_an_hour);
}

}  // namespace kernel_gate
