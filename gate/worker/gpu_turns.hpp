#pragma once

#include "gate/system/descriptor.hpp"

// Audits and profiles of one user that share a GPU do their untimed work side by side, and take turns at
// timing. They agree through locks on a file in /dev/shm, and a wait for a stuck one ends after five minutes.
namespace kernel_gate {

/// The first name stays. Until there is one, nothing waits.
void name_gpu_for_turns(const std::string& identity);

/// While it lives, the workers of other processes are suspended. This process's own are not.
class GpuTurn {
 public:
  GpuTurn();
  GpuTurn(const GpuTurn&) = delete;
  GpuTurn& operator=(const GpuTurn&) = delete;
  ~GpuTurn();

  /// Whether another process was using the GPU, and so may have left work on it.
  [[nodiscard]] bool had_to_wait() const { return had_to_wait_; }

 private:
  Descriptor file_;
  bool had_to_wait_;
};

/// Lets a worker run. It waits while another process has a turn, or asks for one.
class GpuShare {
 public:
  GpuShare();

  /// Whether to suspend the worker, end this share and take another.
  [[nodiscard]] bool is_asked_for() const;

 private:
  Descriptor file_;  ///< None within this process's own turn.
};

}  // namespace kernel_gate
