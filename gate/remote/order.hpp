#pragma once

#include "gate/plan/task.hpp"
#include "gate/revision/changes.hpp"

// A task as it travels. It names files by their digests, and the agent asks for those that it lacks.
namespace kernel_gate::remote {

struct ListedFile {
  enum class Kind {
    plain,
    program,
    link,
    unsent_data,    ///< Git ignores it. The far side uses its own, if it has the repository's folder.
    unsent_binary,  ///< See IgnoredFiles.
  };

  std::string name;
  Kind kind = Kind::plain;
  std::string content;  ///< Its digest, or a link's target.
};

/// The digests of packed lists of files. A list that has not changed is not sent again either.
using Pages = std::vector<std::string>;

struct ListedTree {
  Pages pages;
  std::vector<std::string> absent_submodules;
  std::map<std::string, std::string> missing;
};

struct Cargo {
  Sides<ListedTree> trees;
  Changes changes;
  Pages ignored;
  Pages candidate_files;
};

struct Order {
  Task task;  ///< With the client's paths.
  Cargo cargo;
};

std::string pack(const Order& order);
Order unpack_order(std::string_view bytes);

std::string pack(const std::vector<ListedFile>& page);
std::vector<ListedFile> unpack_page(std::string_view bytes);

/// BLAKE2, since a change must not be able to pass a file off as base's.
std::string digest_of(const fs::path& file);

}  // namespace kernel_gate::remote
