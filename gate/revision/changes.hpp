#pragma once

#include <map>
#include <set>
#include <string>

#include "gate/result/sides.hpp"
#include "gate/revision/snapshot.hpp"

namespace kernel_gate {

struct Changes {
  std::set<std::string> files;  ///< Edited, added or removed; a rename counts under both names.
  std::map<std::string, std::string> renames;  ///< From head's name to base's.
};

bool is_native_source(const std::string& file);

/// The snapshots must be as they were made, before builds. Head's known files note what they were found equal
/// to, so that the next run need not read them.
Changes find_changes(Sides<Snapshot>& snapshots);

/// Adds the renames of Python files that were then rewritten, which only the commits since `commits.base`,
/// and the index if head is the working tree, still show.
void add_recorded_renames(Changes& changes, const Git& repository, const Sides<std::string>& commits,
                          bool head_is_working_tree, const Sides<Snapshot>& snapshots);

}  // namespace kernel_gate
