#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/worker/block_timer.hpp"
#include "gate/worker/values.hpp"
#include "gate/worker/worker_process.hpp"

// The requests that an audit makes. They need a launcher with an AuditRole.
namespace kernel_gate {

struct InputFacts {
  std::vector<std::string> names;              ///< Of the parameters of `run`, as far as it has any.
  std::map<std::string, std::string> domains;  ///< The file's INPUT_DOMAINS.
  std::int64_t own_batch_size = 0;             ///< A KernelBench file's global.
  std::vector<std::string> fixed;              ///< The file's FIXED.
  bool is_python = false;
  bool is_kernelbench = false;
  std::set<std::size_t> sizes_in_code;       ///< Whole numbers that its functions spell out.
  std::vector<std::string> training_layers;  ///< Classes of BatchNorm and Dropout that are in training mode.
};

struct Rehearsal {
  Values values;                    ///< The result, and the inputs and gradients afterwards.
  std::optional<Storage> autocast;  ///< See CallFacts.
};

/// The calls of one request must have their inputs in one file.
struct FreshCall {
  Values inputs;
  std::uint32_t seed = 0;  ///< For the random numbers that the call itself draws.
};

struct FreshBlock {
  Block block;  ///< What the worker claims, but for `elapsed`.
  std::vector<Values> outputs;
  double seen_seconds = 0;  ///< The whole request, by the gate's clock of the same kind.
  double cpu_seconds = 0;   ///< What its processes took for it; 0 unless the clock is own time.
  double idle_seconds = 0;  ///< CPU time that its processes took since the block before, while suspended.
};

InputFacts describe_inputs(WorkerProcess& worker);
Rehearsal rehearse(WorkerProcess& worker);
/// `written` are inputs and gradients that count as outputs, and are put back after each call.
void prepare_fresh_calls(WorkerProcess& worker, const std::set<std::string>& written, bool uses_before_call);
/// Without a clock, outputs are copied on the caller's stream, before any synchronise.
FreshBlock call_afresh(WorkerProcess& worker, const std::vector<FreshCall>& calls,
                       std::optional<Clock> clock);
/// Text that is equal if Triton's autotuner chose alike since the last time; empty if it did not run.
std::string take_tuning(WorkerProcess& worker);
/// What it has replaced of the things that measure it; empty if nothing.
std::string find_tampering(WorkerProcess& worker);

}  // namespace kernel_gate
