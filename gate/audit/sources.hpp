#pragma once

#include <set>
#include <string>

#include "gate/system/files.hpp"

namespace kernel_gate::audit {

/// The file, and the source files in and below its folder that it imports or names, and so on. They are
/// relative to that folder. It goes by the text, so it misses a name that is computed.
std::set<std::string> sources_beside(const fs::path& file);

/// The same, if the file had this text.
std::set<std::string> sources_beside(const fs::path& file, const std::string& text);

}  // namespace kernel_gate::audit
