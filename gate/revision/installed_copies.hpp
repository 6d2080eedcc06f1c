#pragma once

#include <map>
#include <string>

#include "gate/revision/interpreter.hpp"
#include "gate/revision/snapshot.hpp"

namespace kernel_gate {

/// The code that `pip install .` and its kin copied from the repository into an environment:
/// from each file's path there to its path within the package folder, such as "pkg/_C.so".
using InstalledCopies = std::map<fs::path, fs::path>;

/// A distribution is the repository's if it was installed from there, or has the name of a project in it.
InstalledCopies find_installed_copies(const Interpreter& interpreter, const fs::path& repository,
                                      const Snapshot& snapshot);

/// The repository's other worktrees, and any other folder that its project was installed from. An editable
/// install leaves its compiled code there.
std::vector<fs::path> find_other_checkouts(const Interpreter& interpreter, const Git& repository,
                                           const Snapshot& snapshot);

/// Whether `folder` has most of the repository's `files`, as a clone or a copy of any recent revision does.
bool has_most_of(const fs::path& folder, const std::vector<std::string>& files);

/// The checkout that the interpreter would import the repository's code from, if there is one.
std::optional<fs::path> find_imported_checkout(const Interpreter& interpreter,
                                               const std::vector<std::string>& files);

}  // namespace kernel_gate
