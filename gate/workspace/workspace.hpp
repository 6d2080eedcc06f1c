#pragma once

#include "gate/plan/task.hpp"
#include "gate/revision/build.hpp"
#include "gate/revision/changes.hpp"
#include "gate/revision/ignored_files.hpp"
#include "gate/revision/origins.hpp"
#include "gate/system/progress.hpp"
#include "gate/system/scratch.hpp"
#include "gate/worker/failure.hpp"
#include "gate/worker/fork_server.hpp"
#include "gate/workspace/overlays.hpp"
#include "gate/workspace/tree_source.hpp"

namespace kernel_gate {

/// Both sides on disk, built, with the means to start them. When this goes, their removal starts, and
/// `wait_for_clean_up` waits for it.
class Workspace {
 public:
  /// Takes the snapshots and finds the changes. `task` and `source` must outlive it.
  Workspace(const Task& task, TreeSource& source, Sides<Interpreter> its_interpreters, Progress& progress);

  /// Builds the sides, and fills in the rest.
  void prepare(Progress& progress);

  /// Whether the side has the file, or its build has made it or still may.
  [[nodiscard]] bool has_workload(Side side, const std::string& path) const;
  [[nodiscard]] bool has_build() const { return !task_.trees.head.builds.empty(); }
  [[nodiscard]] bool shares_interpreter() const {
    return interpreters.base.executable == interpreters.head.executable;
  }
  [[nodiscard]] bool sides_differ_in_files_alone() const {
    return !task_.trees.base.is_working_tree && shares_interpreter() && !task_.names_packages();
  }
  /// Known before anything is installed.
  [[nodiscard]] bool may_differ_in_packages() const {
    return !shares_interpreter() || task_.names_packages() || !dependencies_.is_empty();
  }
  [[nodiscard]] const std::map<fs::path, std::string>& dropped_packages() const { return overlays_.dropped; }
  /// Head's configuration, as far as base lets it decide what code the sides run.
  [[nodiscard]] const Config& setup() const { return setup_; }
  /// Where the shim is, once prepared.
  [[nodiscard]] fs::path shim_folder() const { return scratch_.path() / "shim"; }

  Sides<Interpreter> interpreters;
  Sides<Snapshot> snapshots;
  Changes changes;
  /// Why a change to the declared dependencies is not measured, in whole sentences; empty if it is.
  std::string unmet_dependencies;
  std::vector<PackageChange> packages;
  Sides<std::vector<fs::path>> differing_modules;  ///< Of those packages, but for the frameworks.
  Sides<OriginRules> origin_rules;
  Sides<Launcher> launchers;
  Sides<std::optional<Failure>> build_failures;
  double compile_limit_seconds;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;

 private:
  void take_snapshots(const std::vector<fs::path>& left_out);
  [[nodiscard]] KeptTree kept_tree(Side side) const;
  void build_sides(Progress& progress);
  void compare_environments();
  void account_for_dependencies();
  void prepare_side(Side side, const IgnoredFiles& ignored, std::uintmax_t room);
  /// Null in a sandbox, where the user's files are read-only already.
  std::shared_ptr<const WriteGuard> guard_links();
  [[nodiscard]] SandboxView view_of(Side side) const;
  void confine_side(Side side);
  void warn_about_gaps(const IgnoredFiles& ignored);

  const Task& task_;
  TreeSource& source_;
  Git repository_;
  Config setup_;
  Scratch scratch_;
  fs::path cache_;
  DependencyChange dependencies_;
  Overlays overlays_{task_, interpreters, snapshots};
  Sides<std::optional<Build>> builds_;
};

}  // namespace kernel_gate
