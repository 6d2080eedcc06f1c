#pragma once

#include <string>

#include "gate/revision/known_files.hpp"

namespace kernel_gate {

/// A place in the user's cache where a large snapshot waits for the next run. A tree enters and leaves it by
/// one rename, so only one run can have it, and a run that is killed leaves no part of one.
class KeptTree {
 public:
  /// Keeps nothing.
  KeptTree() = default;
  /// Runs that give the same `purpose` use the same tree. Nothing is kept unless `cache` and `scratch`, where
  /// the snapshots are, share a file system that stamps every write.
  KeptTree(const fs::path& cache, const fs::path& scratch, const std::string& purpose);

  /// Fills the empty folder `root` with those `wanted` files that are kept and intact, and returns them.
  [[nodiscard]] KnownFiles take(const fs::path& root, const FileVersions& wanted) const;

  /// Moves the intact files away, if they are worth it. What it leaves in or beside `root` is rubbish.
  void put_back(const fs::path& root, KnownFiles known) const;

 private:
  fs::path place_;
};

}  // namespace kernel_gate
