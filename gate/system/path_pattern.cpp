#include "gate/system/path_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "gate/system/text.hpp"

namespace kernel_gate {

bool matches_path(const std::string& pattern, const std::string& file) {
  const std::vector<std::string> names = split(file, '/');
  // Whether the pattern so far can have used up that many of the file's names.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string& part : split(pattern, '/')) {
    if (part == ".") continue;
    if (part.starts_with("**"))
      std::fill(std::find(reached.begin(), reached.end(), true), reached.end(), true);
    if (part == "**") continue;
    for (std::size_t used = names.size(); used > 0; --used)
      reached[used] = reached[used - 1] && fnmatch(part.c_str(), names[used - 1].c_str(), 0) == 0;
    reached[0] = false;
  }
  return std::find(reached.begin(), reached.end(), true) != reached.end();
}

}  // namespace kernel_gate
