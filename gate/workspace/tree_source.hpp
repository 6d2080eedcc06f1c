#pragma once

#include "gate/plan/task.hpp"
#include "gate/revision/changes.hpp"
#include "gate/revision/ignored_files.hpp"

namespace kernel_gate {

/// Where a task's files come from. `left_out` are folders that hold nothing of the repository's.
class TreeSource {
 public:
  virtual ~TreeSource() = default;

  /// The same in every run that can use the same kept trees.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Both sides are taken at once.
  virtual Snapshot take(Side side, const fs::path& root, const std::vector<fs::path>& left_out,
                        const KeptTree& kept) = 0;
  virtual Changes compare(Sides<Snapshot>& snapshots) = 0;
  virtual IgnoredFiles find_ignored(const std::vector<fs::path>& left_out, bool are_links_read_only) = 0;
  /// As `share_ignored_data`.
  [[nodiscard]] virtual std::set<std::string> share(const IgnoredFiles& ignored, const fs::path& root,
                                                    std::uintmax_t room) const = 0;
};

/// The user's own repository.
class RepositorySource final : public TreeSource {
 public:
  /// `task` must outlive it.
  explicit RepositorySource(const Task& task) : task_(task), repository_(task.repository) {}

  [[nodiscard]] std::string name() const override { return repository_.root(); }
  Snapshot take(Side side, const fs::path& root, const std::vector<fs::path>& left_out,
                const KeptTree& kept) override;
  Changes compare(Sides<Snapshot>& snapshots) override;
  IgnoredFiles find_ignored(const std::vector<fs::path>& left_out, bool are_links_read_only) override;
  [[nodiscard]] std::set<std::string> share(const IgnoredFiles& ignored, const fs::path& root,
                                            std::uintmax_t room) const override;

 private:
  const Task& task_;
  Git repository_;
};

}  // namespace kernel_gate
