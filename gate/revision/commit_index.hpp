#pragma once

#include <string>
#include <vector>

#include "gate/revision/known_files.hpp"
#include "gate/revision/lfs_files.hpp"
#include "gate/revision/submodules.hpp"

namespace kernel_gate {

/// A commit of the repository or of a submodule, read into a git index of the gate's own.
class CommitIndex {
 public:
  /// Its files belong at `place` in the snapshot at `root`, which is still empty. `index` names a new file.
  CommitIndex(const fs::path& git_folder, const std::string& commit, fs::path root, const fs::path& place,
              fs::path index);

  /// By their paths in the snapshot.
  [[nodiscard]] const FileVersions& versions() const { return versions_; }
  [[nodiscard]] const std::vector<Gitlink>& gitlinks() const { return gitlinks_; }
  [[nodiscard]] const LfsFiles& lfs_files() const { return lfs_files_; }

  /// Writes its files that are among `files`, through git's filters but for LFS, and its submodules' folders.
  void check_out(const FileVersions& files) const;

 private:
  /// With `folder` as the working tree.
  [[nodiscard]] Git git_in(const fs::path& folder) const;
  [[nodiscard]] Git::Arguments plainly(const Git::Arguments& arguments) const;
  /// Gives git the `names`, each ended by a null.
  // NOLINTNEXTLINE(modernize-use-nodiscard): also run for effect
  std::string run_on(const Git& git, const std::string& names, const Git::Arguments& arguments) const;
  void add_attributes(const std::string& answers);

  fs::path root_;
  std::string prefix_;  ///< The place with a final slash, or nothing.
  fs::path index_;
  LfsFiles lfs_files_;
  FileVersions versions_;
  std::vector<Gitlink> gitlinks_;
};

}  // namespace kernel_gate
