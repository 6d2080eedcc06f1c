#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/config/config.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {

struct Interpreter {
  fs::path executable;  ///< Past any shim, such as pyenv's, which might choose another in a snapshot.
  std::string version;
  std::vector<fs::path> prefixes;      ///< The environment, and the installation under it.
  std::vector<fs::path> site_folders;  ///< Where it installs packages.
  std::vector<fs::path> search_path;   ///< sys.path
};

inline constexpr const char* unnamed_interpreter = "the default interpreter";

/// The one that flags or the file name for this side or for both; else that of the active environment, of the
/// repository's `.venv` or `venv`, or on PATH.
Located choose_python(Side side, const Config& file, const Config& flags, const fs::path& repository);

/// Asks an interpreter about itself. A relative path starts at `repository`.
/// Throws UsageError if it is missing, not Python, or too old.
Interpreter inspect_interpreter(const Located& python, const fs::path& repository);

}  // namespace kernel_gate
