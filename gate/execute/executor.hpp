#pragma once

#include "gate/plan/task.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/progress.hpp"
#include "gate/workspace/tree_source.hpp"

namespace kernel_gate {

/// An interruption, with what had been found by then.
template <typename Findings>
struct Stopped : Interrupted {
  Findings findings;
};

/// Runs tasks. Both sides of a row always run on one machine.
class Executor {
 public:
  virtual ~Executor() = default;
  /// A workload's failure is among the measurements. Throws UsageError for a wrong set-up, and Interrupted
  /// after Ctrl-C, as Stopped<Measurements> once the rows are known. Either way nothing is left behind.
  virtual Measurements execute(const Task& task, Progress& progress) = 0;
};

/// As `Executor::execute`, on this machine.
Measurements execute_here(const Task& task, TreeSource& source, Progress& progress);

}  // namespace kernel_gate
