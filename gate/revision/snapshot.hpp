#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gate/revision/kept_tree.hpp"
#include "gate/system/files.hpp"
#include "gate/system/git.hpp"

// Snapshots only read the user's repository: its tree, index, stash and worktree list stay as they are.
// They write only the files that the `kept` tree lacks.
namespace kernel_gate {

struct Snapshot {
  fs::path root;
  std::vector<std::string> files;  ///< Relative and sorted, before any build or ignored file is added.
  std::vector<std::string> absent_submodules;  ///< Left empty, as in the user's checkout.
  /// Submodules and Git LFS files that could not be had, each with the cause and the fix.
  std::map<std::string, std::string> missing;
  std::vector<std::string> withheld;  ///< Links through which a write would have reached the user's checkout.
  KnownFiles known;                   ///< Those of `files` that a later run could use again.

  [[nodiscard]] bool has(const std::string& file) const;
  /// Copies `file` from below `other_root`.
  void add_if_absent(const fs::path& other_root, const std::string& file);
};

/// Checks a commit out into `root`, with its submodules, through git's filters (LFS, line endings). Given
/// `other_commit`, which it is compared with, it fetches the submodules that this machine lacks, but for
/// those that both would leave empty.
Snapshot snapshot_commit(const Git& repository, const std::string& commit, const fs::path& root,
                         const std::optional<std::string>& other_commit, const KeptTree& kept);

/// Copies the tracked files, and the untracked ones that are not ignored, submodules included.
/// `left_out` are folders that hold nothing of the repository's, such as an environment.
Snapshot snapshot_working_tree(const Git& repository, const fs::path& root,
                               const std::vector<fs::path>& left_out, const KeptTree& kept);

/// Of files from elsewhere. `write` is given those that the `kept` tree lacks, and puts them below `root`.
Snapshot snapshot_files(FileVersions files, const fs::path& root, const KeptTree& kept,
                        const std::function<void(const FileVersions&)>& write);

/// The files of a working tree and of the repositories nested in it, relative to its root.
/// `selection` holds options of `git ls-files`.
std::vector<std::string> list_working_files(const Git& repository, const Git::Arguments& selection);

}  // namespace kernel_gate
