#pragma once

#include <memory>

#include "gate/measure/schedule.hpp"
#include "gate/worker/failure.hpp"

namespace kernel_gate {

/// Why a pair gave no sample.
struct Mishap {
  WorkerFailed failed;
  std::int64_t calls = 0;  ///< How far the worker got.
  JobGroup earlier;        ///< The rows that its process had served.
  bool had_neighbour = false;
  bool is_final = false;  ///< No neighbour could excuse it.
};

/// A fresh process on each side, for rows of one workload file. They run only where the calling thread may.
class ProcessPair {
 public:
  virtual ~ProcessPair() = default;
  /// Does what it can of `sample` without timing anything, while other pairs do the same. A failure is kept
  /// for `sample`.
  virtual void start_ahead(const RowPair& /*pair*/) {}
  /// Fills in the samples, after starting the processes if none are running.
  virtual std::optional<Mishap> sample(RowPair& pair) = 0;
  /// Ends the processes.
  virtual void end() = 0;
};

/// Where the sampling loop gets its pairs.
class PairSource {
 public:
  virtual ~PairSource() = default;
  /// Several pairs may be sampling at once, on different threads.
  virtual std::unique_ptr<ProcessPair> new_pair(std::uint32_t seed) = 0;
  /// Makes later pairs independent of all that the earlier ones had in common.
  virtual void restart() = 0;
  /// Takes the row out of the run, or removes the cause. No pair is running.
  virtual void investigate(Job& job, const Mishap& mishap, const Turn& turn) = 0;
};

}  // namespace kernel_gate
