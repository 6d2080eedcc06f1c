#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gate/system/files.hpp"

namespace kernel_gate {

/// A file of a package's metadata; empty if it cannot be read.
std::string read_metadata(const fs::path& file);

/// The paths, relative to the folder that holds it, which a distribution's metadata says it installed.
std::vector<std::string> recorded_files(const fs::path& metadata_folder);

/// The local folder that a distribution was installed from; empty if there is none.
fs::path source_folder(const fs::path& metadata_folder);

/// An installed package.
struct Distribution {
  std::string version;    ///< With its commit, if it came from git.
  fs::path metadata;      ///< Its .dist-info folder.
  bool is_local = false;  ///< Installed from a folder, as a project's own package is.

  /// The modules and packages that it put beside `metadata`.
  [[nodiscard]] std::set<fs::path> top_level() const;
  /// Whether it always needs the package of that name.
  [[nodiscard]] bool needs(const std::string& name) const;
};

/// By `package_name`.
using Distributions = std::map<std::string, Distribution>;

/// Where several folders have one package, the first counts, as it does for Python.
Distributions list_distributions(const std::vector<fs::path>& folders);

}  // namespace kernel_gate
