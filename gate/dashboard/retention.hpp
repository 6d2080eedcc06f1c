#pragma once

#include <functional>
#include <stop_token>

#include "gate/store/store.hpp"

namespace kernel_gate::dashboard {

/// In days from a start; empty for ever.
struct Retention {
  std::optional<std::int64_t> merges;
  std::optional<std::int64_t> others;
  std::optional<std::int64_t> uploaded_jobs;
  std::optional<std::int64_t> hosted_jobs;
};

/// Removes runs and jobs that are too old, at once and then every hour, until it is stopped. Never throws.
void keep_pruning(store::Store& store, const Retention& retention, const std::stop_token& stop,
                  const std::function<void(const std::string&)>& log);

}  // namespace kernel_gate::dashboard
