#pragma once

#include <set>
#include <string>
#include <vector>

#include "gate/revision/snapshot.hpp"

namespace kernel_gate {

/// What git ignores in the user's working tree, relative to its root. Environments and tool caches are left
/// out.
struct IgnoredFiles {
  std::vector<std::string> data;  ///< Files, and folders too large to look through.
  /// Compiled code. It was built from one revision only, so neither side gets it.
  std::vector<std::string> binaries;
};

/// `left_out` are folders that hold nothing of the repository's, such as an environment.
IgnoredFiles find_ignored_files(const Git& repository, const std::vector<fs::path>& left_out);

/// Adds the data that `root` lacks, and returns what it added. The smallest 512 MiB are copied, so that
/// writing to them touches neither the user's tree nor the other side; the rest is linked.
std::set<std::string> share_ignored_data(const IgnoredFiles& ignored, const fs::path& repository,
                                         const fs::path& root);

}  // namespace kernel_gate
