#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>

#include "gate/system/files.hpp"

// What tells, without reading it, that a file of a snapshot still is what it was copied from.
namespace kernel_gate {

/// By relative path, a text that differs whenever the file's content or mode would. It is empty where no
/// such text exists, and that file is always written anew.
using FileVersions = std::map<std::string, std::string>;

struct KnownFile {
  std::string version;
  std::string stamp;          ///< Of the copy.
  std::string equal_version;  ///< Another version that was found to have the same content.
  std::uintmax_t size = 0;
};

using KnownFiles = std::map<std::string, KnownFile>;

/// Holds the inode and its time of change, which every write moves and no program can set.
std::string stamp_of(const struct stat& status);

/// Removes all below `root` but the known files that nothing has touched, and forgets the others.
/// A folder goes whole if its owner or permissions differ from those of a new one beside `root`.
void remove_unknown(const fs::path& root, KnownFiles& known);

/// Adds the files that have just been written. Nothing else may have had the chance to change them.
void add_written(const fs::path& root, const FileVersions& written, KnownFiles& known);

}  // namespace kernel_gate
