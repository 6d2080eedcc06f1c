#pragma once

#include <set>
#include <string>

#include "gate/revision/changes.hpp"
#include "gate/revision/requirements.hpp"

namespace kernel_gate {

/// What a change does to the declared dependencies. Those of documentation do not count.
struct DependencyChange {
  Sides<Declarations> declared;        ///< By each side's main files, its locks, and the edited files.
  std::set<std::string> disputed;      ///< The packages on which those disagree.
  std::set<std::string> files;         ///< The edited ones.
  std::set<std::string> unread_files;  ///< With edits that cannot be installed from.

  [[nodiscard]] bool is_empty() const { return files.empty() && unread_files.empty(); }
};

DependencyChange find_dependency_change(const Sides<Snapshot>& snapshots, const Changes& changes);

}  // namespace kernel_gate
