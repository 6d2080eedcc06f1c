#pragma once

#include "gate/remote/object_store.hpp"
#include "gate/system/scratch.hpp"
#include "gate/workspace/tree_source.hpp"

namespace kernel_gate::remote {

/// The interpreter that a client's choice means here. An unnamed one is only a suggestion.
Located adopt_python(const Located& python, const fs::path& repository);

/// An order on the far side. Where that has a folder of the repository's name, as with a shared file system,
/// or its Python imports from a clone, the folder counts as the working tree, but only its ignored files are
/// used.
class Delivery final : public TreeSource {
 public:
  Delivery(Order order, ObjectStore& store);

  /// With this machine's paths.
  [[nodiscard]] const Task& task() const { return task_; }
  /// Says of a broken row that a file which it seems to need was not sent.
  void explain_absent_files(Measurements& run) const;

  [[nodiscard]] std::string name() const override { return name_; }
  Snapshot take(Side side, const fs::path& root, const std::vector<fs::path>& left_out,
                const KeptTree& kept) override;
  Changes compare(Sides<Snapshot>& /*snapshots*/) override { return cargo_.changes; }
  IgnoredFiles find_ignored(const std::vector<fs::path>& left_out, bool are_links_read_only) override;
  [[nodiscard]] std::set<std::string> share(const IgnoredFiles& ignored, const fs::path& root,
                                            std::uintmax_t room) const override;

 private:
  void adopt_paths();
  /// None if the folder of the repository's name is one.
  std::optional<fs::path> find_clone();

  Task task_;
  Cargo cargo_;
  ObjectStore& store_;
  std::string name_;
  Scratch scratch_;
  fs::path sent_folder_ = scratch_.path() / "repository";
  IgnoredFiles sent_;
  std::vector<std::string> absent_;
};

}  // namespace kernel_gate::remote
