#include "gate/revision/changes.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <stdexcept>

#include "gate/system/file_copy.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

bool is_unchanged(const std::string& file, Sides<Snapshot>& snapshots) {
  const auto base = snapshots.base.known.find(file);
  const auto head = snapshots.head.known.find(file);
  const auto compare = [&] { return are_alike(snapshots.base.root / file, snapshots.head.root / file); };
  if (base == snapshots.base.known.end() || head == snapshots.head.known.end()) return compare();
  // One version of a Git LFS file can be a pointer on one side only.
  if (base->second.size != head->second.size) return false;
  const std::string& version = base->second.version;
  if (version == head->second.version || version == head->second.equal_version) return true;
  if (!compare()) return false;
  head->second.equal_version = version;
  return true;
}

/// Git is shown copies of only those files that one side has, since it would read all the others too.
std::map<std::string, std::string> find_renames(const Sides<Snapshot>& snapshots,
                                                const Sides<std::vector<std::string>>& unpaired) {
  if (unpaired.base.empty() || unpaired.head.empty()) return {};
  Sides<fs::path> folders;
  for (const Side side : both_sides) {
    folders[side] = snapshots[side].root.string() + ".unpaired";
    for (const std::string& file : unpaired[side])
      copy_entry(snapshots[side].root / file, folders[side] / file);
  }
  const Completed diff = Git("/").attempt({"diff", "--no-index", "--no-ext-diff", "--name-status", "-z",
                                           "--find-renames", "--diff-filter=R", folders.base, folders.head});
  const bool differs = diff.status && !diff.status->signal() && WEXITSTATUS(diff.status->wait_status) == 1;
  if (!diff.succeeded() && !differs) throw std::runtime_error("could not compare the snapshots: " + diff.log);

  const std::vector<std::string> fields = split(diff.output, '\0');
  const std::size_t root_length = folders.base.native().size() + 1;  // The same for head.
  std::map<std::string, std::string> renames;
  for (std::size_t index = 0; index + 2 < fields.size(); index += 3)
    renames[fields[index + 2].substr(root_length)] = fields[index + 1].substr(root_length);
  return renames;
}

}  // namespace

bool is_native_source(const std::string& file) {
  static const std::set<std::string> extensions{".c",   ".cc", ".cpp", ".cxx", ".cu",
                                                ".cuh", ".h",  ".hpp", ".pyx", ".rs"};
  return extensions.contains(fs::path(file).extension());
}

Changes find_changes(Sides<Snapshot>& snapshots) {
  Changes changes;
  Sides<std::vector<std::string>> unpaired;
  for (const Side side : both_sides) {
    std::ranges::set_difference(snapshots[side].files, snapshots[other(side)].files,
                                std::back_inserter(unpaired[side]));
    changes.files.insert(unpaired[side].begin(), unpaired[side].end());
  }
  for (const std::string& file : snapshots.head.files) {
    if (!changes.files.contains(file) && !is_unchanged(file, snapshots)) changes.files.insert(file);
  }
  changes.renames = find_renames(snapshots, unpaired);
  return changes;
}

void add_recorded_renames(Changes& changes, const Git& repository, const Sides<std::string>& commits,
                          bool head_is_working_tree, const Sides<Snapshot>& snapshots) {
  const auto is_gone = [&](const std::string& file) {
    return snapshots.base.has(file) && !snapshots.head.has(file);
  };
  if (std::ranges::none_of(changes.files,
                           [&](const std::string& file) { return file.ends_with(".py") && is_gone(file); }))
    return;
  std::map<std::string, std::string> first_names;
  const auto follow = [&](Git::Arguments arguments) {
    arguments.insert(arguments.end(),
                     {"--find-renames", "--diff-filter=R", "--name-status", "-z", "--", "*.py"});
    const std::vector<std::string> fields = split(repository.ask(arguments).value_or(""), '\0');
    for (std::size_t index = 0; index + 2 < fields.size(); index += 3) {
      const std::string& from = fields[index + 1];
      first_names[fields[index + 2]] = first_names.contains(from) ? first_names[from] : from;
    }
  };
  follow({"log", "--reverse", "--format=", "--no-show-signature", commits.base + ".." + commits.head});
  if (head_is_working_tree) follow({"diff", "--cached"});
  for (const auto& [now, first] : first_names) {
    if (is_gone(first) && snapshots.head.has(now) && !snapshots.base.has(now))
      changes.renames.emplace(now, first);
  }
}

}  // namespace kernel_gate
