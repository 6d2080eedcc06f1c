#pragma once

#include <string>
#include <vector>

#include "gate/revision/installed_copies.hpp"

namespace kernel_gate {

/// The folders of a snapshot that imports search before the environment: `python_path`, the root, `src`, and
/// wherever the sources of the installed copies are.
std::vector<fs::path> find_import_roots(const Snapshot& snapshot, const std::vector<std::string>& python_path,
                                        const InstalledCopies& installed);

}  // namespace kernel_gate
