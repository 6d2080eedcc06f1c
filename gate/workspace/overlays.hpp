#pragma once

#include "gate/plan/task.hpp"
#include "gate/revision/dependencies.hpp"
#include "gate/revision/installer.hpp"
#include "gate/system/progress.hpp"

namespace kernel_gate {

/// Gives each side the packages that it declares or that flags name, as far as the user's environment
/// differs.
class Overlays {
 public:
  /// All must outlive it.
  Overlays(const Task& task, const Sides<Interpreter>& interpreters, const Sides<Snapshot>& snapshots);

  /// Throws UsageError if what a flag names cannot be had. A declared change is then left unmet.
  void install(const DependencyChange& change, const fs::path& scratch, const fs::path& cache,
               double limit_seconds, Progress& progress);

  /// What goes first on a side's sys.path. Both sides have some, or neither.
  Sides<std::vector<fs::path>> folders;
  /// Why the change's dependencies were not installed; empty if they were.
  std::string problem;
  /// By their modules: the installed packages that only base declares, and that no other package needs.
  std::map<fs::path, std::string> dropped;

 private:
  [[nodiscard]] PackageOrder order_for(Side side, const DependencyChange& change) const;
  void find_dropped(const DependencyChange& change);
  void refuse_own_code(Side side, const fs::path& folder) const;

  const Task& task_;
  const Sides<Interpreter>& interpreters_;
  const Sides<Snapshot>& snapshots_;
};

/// Those of other people. A package that only one side has counts too.
std::vector<PackageChange> compare_packages(const Sides<Distributions>& installed);

}  // namespace kernel_gate
