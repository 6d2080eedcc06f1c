#pragma once

#include <atomic>
#include <mutex>

#include "gate/remote/order.hpp"
#include "gate/workspace/workspace.hpp"

namespace kernel_gate::remote {

/// Both sides' files on the client, ready to be sent. Any thread may use it.
class Shipment {
 public:
  /// Takes the snapshots. It serves any task that differs from this one only in its rivals, rows or timing.
  Shipment(Task task, Progress& progress);

  /// Neither built nor started: enough to list the rows.
  [[nodiscard]] const Workspace& workspace() const { return workspace_; }

  Order order(const Task& task);
  /// The same, with base's code and set-up on both sides. Head's `new_workloads` are there, but must not run.
  Order order_without_head(Task task, const std::set<std::string>& new_workloads);

  /// Throws std::out_of_range for a digest that no order has named.
  [[nodiscard]] fs::path locate(const std::string& digest) const;

 private:
  ListedFile offer(const std::string& name, const fs::path& file);
  Pages paginate(const std::vector<ListedFile>& files);
  void list_trees();
  void list_ignored();
  [[nodiscard]] bool is_asked_for(const std::string& ignored) const;

  Task task_;
  RepositorySource source_{task_};
  Workspace workspace_;
  Scratch scratch_;
  Cargo cargo_;
  mutable std::mutex mutex_;
  std::map<std::string, fs::path> by_digest_;
  std::atomic<std::size_t> pages_ = 0;
};

}  // namespace kernel_gate::remote
