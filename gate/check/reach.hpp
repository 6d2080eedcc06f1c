#pragma once

#include "gate/system/open_watch.hpp"
#include "gate/worker/scouting.hpp"
#include "gate/worker/servers.hpp"
#include "gate/workspace/workspace.hpp"

// Which rows a change cannot reach, and so need no timing. Any doubt counts as reach.
namespace kernel_gate {

/// A change whose every effect a scout can see.
struct ChangeMap {
  std::set<std::string> files;  ///< Both sides have each of them.
  Sides<FunctionEdits> edits;
};

/// Empty if the change could reach any row unseen. `runtime` is one whose server is needed anyway.
std::optional<ChangeMap> map_change(const Task& task, const Workspace& workspace, Servers& servers,
                                    const std::string& runtime);

/// Follows one scout.
class ReachWatch {
 public:
  /// Before the scout's `load`. Without a map, every row counts as reached.
  ReachWatch(WorkerProcess& scout, const std::optional<ChangeMap>& change);

  /// Before the scout goes on to another row, if others have been at work since its last one.
  void forget_others() const;
  /// After a row's first call.
  bool may_reach_row();

 private:
  WorkerProcess& scout_;
  std::optional<OpenWatch> opens_;  ///< Empty once all later rows count as reached.
};

}  // namespace kernel_gate
