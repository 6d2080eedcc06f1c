#pragma once

#include <thread>

#include "gate/hosting/host.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate::hosting {

/// Keeps a claimed job this server's, and passes its news on. The database is asked from a thread of its own,
/// so the job can be stopped in time when it does not answer.
class Lease {
 public:
  Lease(const Host& host, const store::HostedJob& job);

  /// `lost` some seconds before another server could claim the job.
  [[nodiscard]] store::Standing standing() const;
  /// For the next renewal.
  void tell(store::JobNews news);
  /// Stores the last news, and tries again for as long as the lease holds.
  void end(store::JobNews news);

 private:
  /// False if the database did not answer.
  bool renew();

  const Host& host_;
  const store::HostedJob& job_;
  mutable std::mutex mutex_;
  store::JobNews news_;
  store::Standing standing_ = store::Standing::held;
  Stopwatch since_renewal_;
  std::jthread renewing_;
};

}  // namespace kernel_gate::hosting
