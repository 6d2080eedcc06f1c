#include "gate/workspace/tree_source.hpp"

namespace kernel_gate {

Snapshot RepositorySource::take(Side side, const fs::path& root, const std::vector<fs::path>& left_out,
                                const KeptTree& kept) {
  const bool may_fetch = side == Side::base || (!task_.audit && !task_.sandbox);
  Snapshot snapshot =
      task_.trees[side].is_working_tree
          ? snapshot_working_tree(repository_, root, left_out, kept)
          : snapshot_commit(repository_, task_.trees[side].commit, root,
                            may_fetch ? std::optional(task_.trees[other(side)].commit) : std::nullopt, kept);
  for (const std::string& file : task_.lent_files) snapshot.add_if_absent(repository_.root(), file);
  return snapshot;
}

Changes RepositorySource::compare(Sides<Snapshot>& snapshots) {
  Changes changes = find_changes(snapshots);
  add_recorded_renames(changes, repository_, {task_.trees.base.commit, task_.trees.head.commit},
                       task_.trees.head.is_working_tree, snapshots);
  return changes;
}

IgnoredFiles RepositorySource::find_ignored(const std::vector<fs::path>& left_out, bool are_links_read_only) {
  IgnoredFiles ignored = find_ignored_files(repository_, left_out, are_links_read_only);
  if (task_.sandbox) {  // They may hold secrets, as `.env` does.
    std::erase_if(ignored.data, [&](const std::string& name) {
      return !is_within_any(repository_.root() / name, task_.sandbox->readable);
    });
  }
  return ignored;
}

std::set<std::string> RepositorySource::share(const IgnoredFiles& ignored, const fs::path& root,
                                              std::uintmax_t room) const {
  return share_ignored_data(ignored, repository_.root(), root, room);
}

}  // namespace kernel_gate
