#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gate/revision/changes.hpp"
#include "gate/revision/installed_copies.hpp"

// If base ran head's code, every row would read "equivalent". The shim steers imports to each side's own
// snapshot; this checks that it worked.
namespace kernel_gate {

/// What one worker loaded. Paths are absolute, with links resolved.
struct Origins {
  std::set<fs::path> written;  ///< Among `opened`: those that it replaced or added to.
  std::map<std::string, fs::path> modules;
  std::vector<fs::path> libraries;
  std::vector<fs::path> opened;
  std::set<std::string> missing_modules;  ///< Looked for and not found, whether or not that was an error.
};

/// Where one side's code may and may not come from.
struct OriginRules {
  Side side = Side::base;
  fs::path repository;
  fs::path snapshot;
  std::vector<fs::path> own_folders;    ///< The snapshot and its build.
  std::vector<fs::path> other_folders;  ///< The other side's.
  std::vector<fs::path> environments;   ///< Inside the repository, but not its code.
  std::vector<fs::path> other_checkouts;
  std::vector<fs::path> interpreter_folders;  ///< They may lie in another checkout.
  bool has_build = false;
  InstalledCopies installed;
  std::set<std::string> shared_ignored;  ///< Ignored files and large folders that both snapshots were given.
  std::map<fs::path, std::string> ignored_by_target;  ///< The links among them that leave the repository.
  std::vector<std::string> withheld_binaries;
  std::vector<std::string> shared_modules;  ///< Exempt, by the user's word.
  std::vector<std::string> shared_files;    ///< The same, as patterns.

  /// Whether a file, relative to the snapshot, is in `shared_ignored` or in a folder that is.
  [[nodiscard]] bool is_shared_ignored(fs::path file) const;
};

/// Throws UsageError if the side loaded any of the repository's code from elsewhere than its own folders.
void require_own_code(const Origins& origins, const OriginRules& rules, const Sides<Snapshot>& snapshots,
                      const Changes& changes);

/// The ignored files that the side opened, but for the `shared_files`. Both sides were given the working
/// tree's.
std::set<std::string> shared_files_opened(const Origins& origins, const OriginRules& rules);

/// Throws UsageError if both sides looked in vain for compiled code that the user has built. A workload that
/// falls back on Python would otherwise hide every change to it.
void require_built_code(const Sides<Origins>& origins, const Sides<OriginRules>& rules);

}  // namespace kernel_gate
