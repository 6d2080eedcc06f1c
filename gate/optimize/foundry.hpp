#pragma once

#include "gate/plan/request.hpp"
#include "gate/system/files.hpp"

// KernelFoundry's task folders: config.yaml, a marked kernel, and task.py with pytest's tests.
namespace kernel_gate::optimize {

/// What its config.yaml says, of all that means something here.
struct TaskConfig {
  std::string language;  ///< In lower case; may be empty.
  std::optional<int> rounds;
  std::optional<int> candidates_a_round;
  double timeout_seconds = 0;            ///< For a build and the tests.
  std::string build_arguments = "{}";    ///< JSON.
  std::string runtime_arguments = "{}";  ///< JSON.
};

/// Whether it has any of a task's own files. Any other folder is one of problems.
bool looks_like_task(const fs::path& folder);

/// Throws UsageError if the folder is no task.
TaskConfig read_task_config(const fs::path& folder);

struct StagedTask {
  Request request;
  fs::path workload;  ///< In a copy of the folder. It times the task's reference.
  fs::path
      kernels_workload;  ///< Elsewhere. In the place of the other, it builds, tests and times the kernel.
};

StagedTask stage_task(const fs::path& folder, const fs::path& scratch, Request request);

/// Whether a file can hold markers.
bool is_task_source(const fs::path& file);

}  // namespace kernel_gate::optimize
