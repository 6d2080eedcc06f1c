#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/config/matrix.hpp"
#include "gate/result/kernel.hpp"
#include "gate/revision/origins.hpp"
#include "gate/system/affinity.hpp"
#include "gate/worker/block_timer.hpp"
#include "gate/worker/invocation.hpp"
#include "gate/worker/pause.hpp"
#include "gate/worker/suite_calls.hpp"
#include "gate/worker/values.hpp"
#include "gate/worker/worker_process.hpp"

namespace kernel_gate {

/// What happens, untimed, before each call. It is the same on both sides, so both find the caches alike.
struct CallPreparation {
  std::vector<std::string> reset;  ///< Paths of the inputs and gradients that calls write to.
  bool call_by_call = false;
  bool drives = false;  ///< Whether a call includes running a coroutine or generator that it returns.
};

struct CallFacts {
  std::optional<Storage> autocast;  ///< The coarsest dtype that the call turned autocast on with.
  Compilation compilation;
  bool is_put_off = false;  ///< It returned a coroutine, a generator or the like.
  double seconds = 0;       ///< By the gate's clock.
};

/// What calls did to the inputs that are not arrays, by their paths.
struct InputUse {
  std::vector<std::string> changed;
  std::vector<std::string> used_up;  ///< Iterators, which cannot be put back.
};

struct LoadOptions {
  bool is_scout = false;  ///< It watches the files, imports and functions that the workload uses.
  bool watches_memory = false;
  bool watches_kernels = false;
  bool has_one_stream = false;    ///< Its CUDA context then gets only one queue.
  bool has_empty_caches = false;  ///< Those of Triton and Inductor.
  int all_cores = 0;              ///< If set, its threads; and nothing is done to steady its memory.
};

struct InputOptions {
  bool is_other_draw = false;  ///< With other random numbers.
  bool rehearses = true;       ///< Whether a runtime that compiles first makes an eager call.
};

/// What decides how many such processes can start side by side.
struct Footprint {
  std::int64_t host_bytes = 0;
  double device_share = 0;      ///< Of the GPU's memory, what all processes hold together.
  bool has_one_stream = false;  ///< In all the calls that CUPTI has timed.
  bool tunes = false;           ///< It has chosen kernels by timing them, as each of its kind will.
};

struct Priming {
  bool has_paused = false;
  std::size_t safe_imports = 0;  ///< If not, how many of the late imports are not to blame.
};

/// The requests that load one workload file, call it and time it. Others are in scouting.hpp, tracing.hpp and
/// fresh_calls.hpp.
class ForkedWorker final : public WorkerProcess, public BlockTimer {
 public:
  using WorkerProcess::WorkerProcess;

  SuiteCursor& suite() { return suite_; }
  /// Of the row whose inputs it has.
  [[nodiscard]] bool has_before_call() const { return has_before_call_; }
  [[nodiscard]] std::int64_t calls_made() const { return calls_made_; }
  /// What the latest `adapt` took, with the eager call before it.
  [[nodiscard]] double adapt_seconds() const { return adapt_seconds_; }

  /// The GPU's name.
  Labels find_gpu();
  void open_cupti();
  /// See runtime/timer/gpu_block.hpp. One that has no context on the GPU does not wait.
  void await_idle_gpu();
  /// Empty if the driver will not say.
  std::optional<GpuState> gpu_state();
  Footprint footprint();

  /// Imports `path`, for cells with the device and threads of `cell`. `seed` seeds every random generator.
  void load(const std::string& path, const Cell& cell, std::uint32_t seed, const LoadOptions& options = {});
  /// In place of `load`: runs the file up to its pause, and stays there.
  Priming prime(const std::string& path, const Cell& cell, int all_cores, const Pause& pause);
  /// Replaces the last cell's inputs, and lets the runtime compile for them.
  void make_inputs(const Cell& cell);
  /// Its two halves, between which an audit replaces the weights.
  void make_raw_inputs(const Cell& cell, const InputOptions& options = {});
  void adapt();
  /// In place of `adapt`, for a reference: nothing is compiled or captured, and autocast is off.
  void adapt_eagerly();
  /// Makes the floating-point inputs, and the repository's global tensors, at least this wide.
  void widen_inputs(Storage storage);
  void release_inputs();
  /// Whether its runtime compiles or exports the workload.
  [[nodiscard]] bool compiles() const { return compiles_; }

  void before_call();
  CallFacts call();
  /// Remembers the gradients, lists and objects. Gives the path of an input that cannot be read, or nothing.
  std::string mark_inputs();
  /// Since `mark_inputs`.
  InputUse describe_use();
  /// Back to `mark_inputs` or `prepare_timing`, and to the random numbers of the first call.
  void rewind();
  /// Of one more call, in a worker that watches memory. What cannot be told is left out. The result is lost.
  BytesByPlace measure_memory(bool drives);
  /// Of one more call, in a worker that watches kernels. Empty without CUPTI.
  std::vector<Kernel> list_kernels(bool drives);
  /// Starts an executable, unless it has run with the same arguments in this worker.
  /// With `origins`, it also learns what that run loads, which slows it down.
  const Invocation& invoke(const Cell& cell, Origins* origins = nullptr);
  /// Makes Triton's autotuner choose again, in this process.
  void forget_tuning();
  /// With their gradients. `state`, if given, is all that is wanted of the weights.
  Values read_inputs(const std::optional<std::set<std::string>>& state = {});
  Values read_result();
  /// Each value must have the shape of the input at its path. If they `are_new`, PyTorch counts a change.
  void write_inputs(const Values& values, bool are_new = false);
  /// Modules that were reported before are left out.
  Origins origins();

  void prepare_timing(const CallPreparation& preparation);
  /// Confines the worker and all that it started, now and again after warm-up.
  void pin(const Cores& cores);
  Block time_block(Clock clock, std::int64_t calls) override;
  /// Adds this share of real work to each call that is timed.
  void slow_down(double share);
  double move_memory() override;
  BytesByPlace held_memory() override;
  void called_once() override;
  void warmed_up() override;

 private:
  nlohmann::json request_load(const std::string& path, const Cell& cell, std::uint32_t seed,
                              const LoadOptions& options, const nlohmann::json& pause);
  Values read_values(nlohmann::json message);

  SuiteCursor suite_{*this};
  Cores cores_;
  std::map<std::string, Invocation> invocations_;
  bool has_before_call_ = false;
  bool compiles_ = false;
  double adapt_seconds_ = 0;
  std::int64_t calls_made_ = 0;
};

using Workers = Sides<std::unique_ptr<ForkedWorker>>;

}  // namespace kernel_gate
