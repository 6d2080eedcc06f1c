#pragma once

#include <map>
#include <set>
#include <string>

#include "gate/system/descriptor.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {

/// Notices which of some files are opened from now on, by any process and in any language.
class OpenWatch {
 public:
  /// `names` are relative to `root`. Links are followed. What Linux has no room to watch is left out.
  OpenWatch(const fs::path& root, const std::set<std::string>& names);

  /// Appends the paths of those that were opened since it was last asked.
  void add_opened(std::vector<fs::path>& files) const;

 private:
  Descriptor events_;
  std::map<int, fs::path> files_;
};

}  // namespace kernel_gate
