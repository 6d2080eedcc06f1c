#pragma once

#include "gate/execute/executor.hpp"

namespace kernel_gate {

/// Keeps what a series of tasks measured, so that the same series goes on where it was interrupted.
class ResumableExecutor final : public Executor {
 public:
  /// `inputs` stands for all that the measurements depend on and that no task holds.
  ResumableExecutor(Executor& inner, fs::path folder, std::string inputs)
      : inner_(inner), folder_(std::move(folder)), series_(std::move(inputs)) {}

  Measurements execute(const Task& task, Progress& progress) override;
  /// Whether the latest measurements were those of an earlier time.
  [[nodiscard]] bool has_recalled() const { return has_recalled_; }
  /// At the end of the series, so that it is measured afresh next time.
  void forget();

 private:
  Executor& inner_;
  fs::path folder_;
  std::string series_;  ///< A hash of the inputs and the tasks so far.
  std::vector<fs::path> files_;
  bool has_recalled_ = false;
};

}  // namespace kernel_gate
