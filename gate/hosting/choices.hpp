#pragma once

#include "gate/config/node.hpp"
#include "gate/hosting/host.hpp"

namespace kernel_gate::hosting {

/// What a job's owner may choose. What is empty is left to the command's defaults.
struct Choices {
  std::vector<std::string> runtimes;
  std::vector<std::string> dtypes;
  std::vector<std::int64_t> batch_sizes;
  Device device = Device::automatic;
  std::optional<double> price_an_hour;  ///< In the place of the runner's.
  std::int64_t most_seconds = 600;

  [[nodiscard]] std::string to_json() const;
  static Choices from_json(const std::string& text);
  /// For `profile` and `optimize` alike.
  [[nodiscard]] std::vector<std::string> matrix_flags() const;
};

using FieldReader = std::function<std::optional<Node>(const std::string& name)>;

/// Queues a job, from the fields of `POST /api/v1/workloads/ID/jobs`. Throws UsageError or OverQuota.
store::HostedJob add_job(const Host& host, const store::Workload& workload, JobKind kind,
                         const FieldReader& field);

}  // namespace kernel_gate::hosting
