#pragma once

#include <string>

namespace kernel_gate {

/// Whether a pattern names a file or a folder that holds it. Both start at the same root. `*`, `?` and
/// `[...]` stay within one name; `**` at the start of a name also stands for any number of folders.
bool matches_path(const std::string& pattern, const std::string& file);

}  // namespace kernel_gate
