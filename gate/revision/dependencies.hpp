#pragma once

#include <set>
#include <string>

#include "gate/revision/changes.hpp"
#include "gate/revision/requirements.hpp"

namespace kernel_gate {

/// What a change does to the declared dependencies. Those of documentation do not count.
struct DependencyChange {
  Sides<Declarations> differing;       ///< All that each side says about the packages on which they disagree.
  std::set<std::string> files;         ///< Where those come from.
  std::set<std::string> unread_files;  ///< With edits that cannot be installed from.

  [[nodiscard]] bool is_empty() const { return files.empty() && unread_files.empty(); }
};

DependencyChange find_dependency_change(const Sides<Snapshot>& snapshots, const Changes& changes);

}  // namespace kernel_gate
