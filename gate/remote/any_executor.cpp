#include "gate/remote/any_executor.hpp"

#include <algorithm>

#include "gate/remote/dispatch.hpp"

namespace kernel_gate {
namespace {

class AnyExecutor final : public Executor {
 public:
  Measurements execute(const Task& task, Progress& progress) override {
    if (!task.runners.empty()) return std::move(remote::execute_on_runners({task}, progress).front());
    RepositorySource source(task);
    return execute_here(task, source, progress);
  }
};

}  // namespace

Executor& any_executor() {
  static AnyExecutor executor;
  return executor;
}

std::vector<Measurements> execute_together(const std::vector<Task>& tasks, Progress& progress) {
  if (!tasks.front().runners.empty()) return remote::execute_on_runners(tasks, progress);
  std::vector<Measurements> runs;
  for (const Task& task : tasks) runs.push_back(any_executor().execute(task, progress));
  return runs;
}

void require_runners_reached(const Measurements& run) {
  const auto row = std::ranges::find(run.rows, Status::unreachable, &RowFacts::status);
  if (!run.runners.empty() && row != run.rows.end()) throw std::runtime_error(row->cause + ".");
}

}  // namespace kernel_gate
