#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "gate/audit/input_set.hpp"
#include "gate/worker/forked_worker.hpp"
#include "gate/worker/fresh_calls.hpp"

namespace kernel_gate::audit {

/// The reference in float64, in a third process that starts when it is first asked.
class Oracle {
 public:
  /// Gives a worker that has loaded the reference.
  using Start = std::function<std::unique_ptr<ForkedWorker>()>;

  explicit Oracle(Start start) : start_(std::move(start)) {}

  /// For the calls that follow. `inputs` must outlive them.
  void serve(const Cell& cell, const InputSet& inputs, const Abridging& abridging);

  /// Empty if the reference cannot run this in float64.
  std::optional<Values> outputs_for(const FreshCall& call, const std::set<std::string>& written);

 private:
  void prepare(const std::set<std::string>& written);
  [[nodiscard]] Values widened(const Values& values) const;

  Start start_;
  std::unique_ptr<ForkedWorker> worker_;
  Cell cell_;
  const InputSet* inputs_ = nullptr;
  Abridging abridging_;
  std::map<std::string, Storage> storages_;
  bool is_prepared_ = false;
  bool has_failed_ = false;
};

}  // namespace kernel_gate::audit
