#pragma once

#include <cstdint>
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

/// Written by setuptools-scm and its kin; packages cannot be imported without it, and it holds no kernel.
bool is_version_file(const fs::path& file);

/// `left_out` are folders that hold nothing of the repository's, such as an environment.
IgnoredFiles find_ignored_files(const Git& repository, const std::vector<fs::path>& left_out,
                                bool are_links_read_only);

/// How many bytes of ignored data each of two snapshots in `scratch` gets copies of. Where links cannot be
/// made read-only, that is as much as fits.
std::uintmax_t room_for_copies(const fs::path& scratch, bool are_links_read_only);

/// Adds the data that `root` lacks, and returns what it added. The smallest files are copied until `room` is
/// used up. The rest is linked, and needs guard_outward_links.
std::set<std::string> share_ignored_data(const IgnoredFiles& ignored, const fs::path& repository,
                                         const fs::path& root, std::uintmax_t room);

}  // namespace kernel_gate
