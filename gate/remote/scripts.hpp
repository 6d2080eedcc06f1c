#pragma once

#include "gate/config/runner.hpp"
#include "gate/system/process.hpp"

// How an agent is started. Each script goes to the standard input of a bash, so no login shell reads it.
namespace kernel_gate::remote {

/// This program, which is sent to the far side.
inline constexpr const char* own_program = "/proc/self/exe";

/// What the rows of a job need.
struct Demand {
  int threads = 1;
  bool uses_gpu = false;
};

/// A bash on `host`, or here if that is empty.
Command shell_on(const std::string& host);

/// Says `shell`.
std::string greeting_script();

/// Prints what `choose_srun_options` needs, and says `done` with its status, or with "step" inside a job's
/// step.
std::string partitions_script(const SlurmSettings& slurm);
std::vector<std::string> choose_srun_options(const SlurmSettings& slurm, const Demand& demand,
                                             std::string_view partitions);

/// Hands standard input and output over to a bash in a new job. It ends the job if standard error is closed.
std::string job_script(const std::vector<std::string>& options);
/// Starts each line on standard error in which that script gives a waiting job's id and reason.
inline constexpr std::string_view queued_marker = "kernel-gate queued ";

/// Says `started`, runs the set-up, asks for the program if it lacks it, and becomes the agent.
std::string agent_script(const Runner& runner);

}  // namespace kernel_gate::remote
