#include "gate/revision/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "gate/result/usage_error.hpp"
#include "gate/revision/commit_index.hpp"
#include "gate/revision/lfs_files.hpp"
#include "gate/revision/outward_links.hpp"
#include "gate/revision/submodules.hpp"
#include "gate/system/file_copy.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate {
namespace {

fs::path git_folder_of(const Git& repository) {
  return repository.ask({"rev-parse", "--absolute-git-dir"}).value();
}

struct CommitExport {
  const Git& repository;
  const std::optional<std::string>& other_commit;
  Snapshot snapshot;
  std::vector<CommitIndex> indexes;  ///< Each before those of its submodules.

  [[nodiscard]] fs::path fetched_folder() const { return snapshot.root.string() + ".modules"; }

  /// `place` is where the commit goes, relative to the snapshot.
  void add_commit(const fs::path& git_folder, const std::string& commit, const fs::path& place) {
    const fs::path index = fmt::format("{}.index{}", snapshot.root.native(), indexes.size());
    const std::vector<Gitlink> links =
        indexes.emplace_back(git_folder, commit, snapshot.root, place, index).gitlinks();
    for (const Gitlink& link : links) {
      const Submodule submodule(git_folder, repository.root() / place, commit, link);
      if (const auto folder = obtain(submodule, place / link.path, link.commit))
        add_commit(*folder, link.commit, place / link.path);
    }
  }

  std::optional<fs::path> obtain(const Submodule& submodule, const fs::path& place,
                                 const std::string& commit) {
    if (auto folder = submodule.find_locally()) return folder;
    const bool is_vendored =
        other_commit && repository.ask({"cat-file", "-t", *other_commit + ":" + place.string()}) == "tree";
    if (submodule.is_left_empty() && !is_vendored) {
      snapshot.absent_submodules.push_back(place);
      return std::nullopt;
    }
    fs::path folder = fetched_folder() / std::to_string(indexes.size() + snapshot.missing.size());
    const auto problem = other_commit ? submodule.fetch_into(folder) : "an audit does not fetch it";
    if (!problem) return folder;
    if (is_checkout(repository.root() / place)) {
      throw UsageError(
          fmt::format("Submodule {0} lacks commit {1}. Fetch it: git -C \"{0}\" fetch origin {1}",
                      place.string(), commit));
    }
    snapshot.missing[place] = fmt::format(
        "the submodule could not be fetched ({}). Check its URL, or check it out once at that commit",
        *problem);
    return std::nullopt;
  }
};

/// Of a checkout and the submodules that it has checked out.
void list_lfs_files(const Git& repository, const fs::path& place, std::vector<LfsFiles>& found) {
  if (std::vector<std::string> names = repository.list(lfs_listing()); !names.empty())
    found.push_back({git_folder_of(repository), place, std::move(names)});
  if (!entry_exists(repository.root() / ".gitmodules")) return;
  for (const Gitlink& link : gitlinks_in(repository.list({"ls-files", "-z", "--stage"}))) {
    if (is_checkout(repository.root() / link.path))
      list_lfs_files(Git(repository.root() / link.path), place / link.path, found);
  }
}

/// Empty while a further write could still fall into the same tick of the file's clock.
std::string version_of_working_file(const struct stat& status) {
  constexpr std::time_t coarsest_tick_seconds = 2;
  const bool has_settled = status.st_ctim.tv_sec + coarsest_tick_seconds < std::time(nullptr);
  return S_ISREG(status.st_mode) && has_settled ? stamp_of(status) : "";
}

FileVersions list_working_versions(const Git& repository, const std::vector<fs::path>& left_out) {
  FileVersions versions;
  std::vector<std::string> links;
  for (std::string& file : list_working_files(repository, {"--cached", "--others"})) {
    throw_if_interrupted();
    const fs::path source = repository.root() / file;
    struct stat status {};
    if (is_within_any(source, left_out) || lstat(source.c_str(), &status) != 0) continue;
    if (S_ISLNK(status.st_mode)) links.push_back(file);
    if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
      versions.emplace_hint(versions.end(), std::move(file), version_of_working_file(status));
  }
  // Git still lists the files of a folder that a link has replaced. They would be written through its copy.
  for (const std::string& link : links) {
    for (auto file = versions.lower_bound(link + '/');
         file != versions.end() && file->first.starts_with(link + '/');)
      file = versions.erase(file);
  }
  return versions;
}

void copy_working_files(const FileVersions& files, const fs::path& from, const fs::path& to) {
  fs::path last_folder;
  for (const auto& [file, version] : files) {
    throw_if_interrupted();
    const fs::path target = to / file;
    if (fs::path folder = target.parent_path(); folder.native() != last_folder.native()) {
      fs::create_directories(folder);
      last_folder = std::move(folder);
    }
    // The general way is slower. It copies links, and says why a file cannot be copied.
    std::uintmax_t room = UINTMAX_MAX;
    if (version.empty() || !copy_within(from / file, target, room)) copy_entry(from / file, target);
  }
}

/// Gives the snapshot the `wanted` files that are kept, and returns the others.
FileVersions start_from_kept(Snapshot& snapshot, FileVersions wanted, const KeptTree& kept) {
  for (const auto& [file, version] : wanted) snapshot.files.push_back(file);
  snapshot.known = kept.take(snapshot.root, wanted);
  for (const auto& [file, unused] : snapshot.known) wanted.erase(file);
  return wanted;
}

void finish(Snapshot& snapshot, FileVersions written, const std::vector<LfsFiles>& lfs_files,
            const Git& repository) {
  fill_lfs_files(lfs_files, repository.root(), snapshot);
  // A later run may find the object of what is still a pointer.
  for (const auto& [file, problem] : snapshot.missing) written.erase(file);
  for (const auto& [file, version] : written) {
    if (version.empty() && fs::is_symlink(snapshot.root / file))
      relocate_link(file, repository.root(), snapshot.root);
  }
  add_written(snapshot.root, written, snapshot.known);
}

}  // namespace

bool Snapshot::has(const std::string& file) const {
  std::error_code ignored;
  return fs::is_regular_file(root / file, ignored);
}

void Snapshot::add_if_absent(const fs::path& other_root, const std::string& file) {
  if (has(file)) return;
  copy_entry(other_root / file, root / file);
  if (!std::ranges::binary_search(files, file)) files.insert(std::ranges::lower_bound(files, file), file);
}

Snapshot snapshot_commit(const Git& repository, const std::string& commit, const fs::path& root,
                         const std::optional<std::string>& other_commit, const KeptTree& kept) {
  fs::create_directories(root);
  CommitExport exported{.repository = repository, .other_commit = other_commit, .snapshot = {.root = root}};
  exported.add_commit(git_folder_of(repository), commit, "");
  FileVersions wanted;
  std::vector<LfsFiles> lfs_files;
  for (const CommitIndex& index : exported.indexes) {
    wanted.insert(index.versions().begin(), index.versions().end());
    lfs_files.push_back(index.lfs_files());
  }
  FileVersions lacking = start_from_kept(exported.snapshot, std::move(wanted), kept);
  for (const CommitIndex& index : exported.indexes) index.check_out(lacking);
  finish(exported.snapshot, std::move(lacking), lfs_files, repository);
  remove_tree(exported.fetched_folder());
  return std::move(exported.snapshot);
}

Snapshot snapshot_working_tree(const Git& repository, const fs::path& root,
                               const std::vector<fs::path>& left_out, const KeptTree& kept) {
  fs::create_directories(root);
  Snapshot snapshot{.root = root};
  FileVersions lacking = start_from_kept(snapshot, list_working_versions(repository, left_out), kept);
  copy_working_files(lacking, repository.root(), root);
  std::vector<LfsFiles> lfs_files;
  list_lfs_files(repository, "", lfs_files);
  finish(snapshot, std::move(lacking), lfs_files, repository);
  return snapshot;
}

Snapshot snapshot_files(FileVersions files, const fs::path& root, const KeptTree& kept,
                        const std::function<void(const FileVersions&)>& write) {
  fs::create_directories(root);
  Snapshot snapshot{.root = root};
  const FileVersions lacking = start_from_kept(snapshot, std::move(files), kept);
  write(lacking);
  add_written(root, lacking, snapshot.known);
  return snapshot;
}

std::vector<std::string> list_working_files(const Git& repository, const Git::Arguments& selection) {
  Git::Arguments arguments{"ls-files", "-z", "--exclude-standard"};
  arguments.insert(arguments.end(), selection.begin(), selection.end());
  std::vector<std::string> files = repository.list(arguments);

  // Git shows a submodule as one entry, and an untracked repository as its folder with a final slash.
  std::set<std::string> nested;
  for (const std::string& entry : repository.list({"ls-files", "-z", "--others", "--exclude-standard"})) {
    if (entry.ends_with('/')) nested.insert(entry);
  }
  for (const Gitlink& link : gitlinks_in(repository.list({"ls-files", "-z", "--stage"})))
    nested.insert(link.path + "/");
  for (const std::string& folder : nested) {
    std::erase(files, folder);
    if (!is_checkout(repository.root() / folder)) continue;
    for (const std::string& file : list_working_files(Git(repository.root() / folder), selection)) {
      files.push_back(folder + file);
    }
  }
  return files;
}

}  // namespace kernel_gate
