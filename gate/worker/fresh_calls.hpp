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

struct Abridging {
  std::uint32_t seed = 0;       ///< Chooses the samples.
  std::set<std::string> whole;  ///< The paths of large tensors that are not abridged.
  bool inspects = false;        ///< Whether it finds out which are structured.
};

struct Rehearsal {
  Values values;                    ///< The result, and the inputs and gradients afterwards.
  std::optional<Storage> autocast;  ///< See CallFacts.
};

struct FreshCall {
  Values inputs;           ///< In one file.
  std::uint32_t seed = 0;  ///< For the random numbers that the call itself draws.
};

/// Consecutive calls, each with inputs of its own. The worker keeps the outputs of the last.
struct Burst {
  std::int64_t calls = 1;
  std::int64_t warm_calls = 0;       ///< So many of the first are timed apart. There must be others.
  std::vector<Values> inputs;        ///< For each call, in one file; or none.
  std::vector<std::uint32_t> seeds;  ///< For each call, or only for the first.
  /// With one, the staged patterns are varied for each call, from this turn on.
  std::optional<std::uint32_t> first_turn;
};

/// What a worker says of a burst.
struct Claims {
  Block warm;
  Block rest;
};

/// What the gate sees of a request from outside.
struct Seen {
  double wall_seconds = 0;
  double own_seconds = 0;   ///< Without its waits for a core.
  double cpu_seconds = 0;   ///< Of all its processes.
  double idle_seconds = 0;  ///< CPU time that they took since the request before, while suspended.

  Seen& operator+=(const Seen& other);
};

template <typename Reply>
struct Watched {
  Reply reply;
  Seen seen;
};

InputFacts describe_inputs(WorkerProcess& worker);
/// From now on.
void abridge(WorkerProcess& worker, const Abridging& abridging);
Rehearsal rehearse(WorkerProcess& worker);
/// `written` are inputs and gradients that count as outputs, and are put back before each call.
void prepare_fresh_calls(WorkerProcess& worker, const std::set<std::string>& written, bool uses_before_call);
/// Each has a Variation.
void stage_patterns(WorkerProcess& worker, const Values& patterns);
Watched<Claims> make_calls(WorkerProcess& worker, const Burst& burst, Clock clock);
/// See queue_calls in runtime/timer/gpu_block.hpp. Unless it `runs`, it does all but call the workload.
Seen queue_calls(WorkerProcess& worker, const Burst& burst, int flushes, bool runs);
Watched<Values> collect_outputs(WorkerProcess& worker);
/// Gives the outputs. Without a clock, they are copied on the caller's stream, before any synchronise.
Values call_afresh(WorkerProcess& worker, const FreshCall& call, std::optional<Clock> clock);
/// For `matmul` or `cudnn`. Gives those that may now use TF32.
std::set<std::string> switch_tf32(WorkerProcess& worker, const std::set<std::string>& wanted,
                                  bool is_on = true);
/// Text that is equal if Triton's autotuner chose alike since the last time; empty if it did not run.
std::string take_tuning(WorkerProcess& worker);
/// What it has replaced of the things that measure it; empty if nothing.
std::string find_tampering(WorkerProcess& worker);

}  // namespace kernel_gate
