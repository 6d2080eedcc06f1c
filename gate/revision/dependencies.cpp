#include "gate/revision/dependencies.hpp"

#include <algorithm>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

/// An example or a vendored library has dependencies of its own, which say nothing of the user's environment.
bool describes_project(const fs::path& file) {
  const std::string folder = lower_case(file.begin()->string());
  const bool is_aside =
      std::ranges::any_of(std::array{"example", "demo", "tutorial", "third", "vendor", "extern"},
                          [&](const char* start) { return folder.starts_with(start); });
  return !is_aside && (std::distance(file.begin(), file.end()) <= 2 || folder == "requirements");
}

constexpr std::array parts{&Declarations::needed, &Declarations::optional, &Declarations::locked};

/// Empty for a link out of the snapshot, whose text must not reach an index or a report.
std::string read_within(const Snapshot& snapshot, const fs::path& file) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  std::error_code absent;
  const fs::path real = fs::canonical(snapshot.root / file, absent);
  return absent || !is_within(real, fs::canonical(snapshot.root)) ? ""
                                                                  : read_start(real, most_bytes).value_or("");
}

/// With the files that it includes.
Declarations read_whole(const Snapshot& snapshot, const fs::path& file) {
  Declarations whole = read_declarations(file, read_within(snapshot, file));
  const bool is_main = file.filename() == "requirements.txt" || file.filename() == "pyproject.toml";
  std::vector<std::pair<fs::path, std::set<Requirement>*>> waiting;
  const auto follow = [&](const fs::path& from, const Declarations& declared, std::set<Requirement>* target) {
    for (const std::string& name : declared.included) waiting.emplace_back(from.parent_path() / name, target);
    for (const std::string& name : declared.constraining)
      waiting.emplace_back(from.parent_path() / name, &whole.locked);
  };
  follow(file, whole, is_main ? &whole.needed : &whole.optional);
  constexpr std::size_t most_files = 100;  // Two may include each other.
  for (std::size_t index = 0; index < std::min(waiting.size(), most_files); ++index) {
    const auto [next, target] = waiting[index];
    Declarations part = read_requirements_file(read_within(snapshot, next));
    target->merge(part.needed);
    whole.indexes.merge(part.indexes);
    whole.unread.merge(part.unread);
    follow(next, part, target);
  }
  return whole;
}

std::set<std::string> names_in_dispute(const Sides<Declarations>& declared) {
  Sides<std::set<Requirement>> all;
  for (const Side side : both_sides) {
    for (const auto part : parts)
      all[side].insert((declared[side].*part).begin(), (declared[side].*part).end());
  }
  std::vector<Requirement> disputed;
  std::ranges::set_symmetric_difference(all.base, all.head, std::back_inserter(disputed));
  std::set<std::string> names;
  for (const Requirement& requirement : disputed) names.insert(requirement.name);
  return names;
}

/// Of a file that the change leaves alone, only what binds the others.
void take_over(Declarations& file, bool is_edited, Declarations& all) {
  if (!is_edited) file.optional.clear();
  for (const auto part : parts) (all.*part).merge(file.*part);
  if (is_edited) all.indexes.merge(file.indexes);
}

/// Such as a file with the oldest supported versions, beside the one that is used.
void drop_overruled(Declarations& declared) {
  std::set<std::string> pinned;
  for (const auto* part : {&declared.needed, &declared.locked}) {
    for (const Requirement& each : *part) {
      if (each.is_pinned()) pinned.insert(each.name);
    }
  }
  std::erase_if(declared.optional,
                [&](const Requirement& each) { return each.is_pinned() && pinned.contains(each.name); });
}

/// Those that may declare the project's own, and the changed ones that may declare any.
std::set<std::string> files_to_read(const Sides<Snapshot>& snapshots, const Changes& changes) {
  const auto may_be_included = [](const std::string& file) {
    return file.ends_with(".txt") || file.ends_with(".in");
  };
  std::set<std::string> files;
  if (std::ranges::none_of(changes.files, may_declare_dependencies) &&
      std::ranges::none_of(changes.files, may_be_included))
    return files;
  for (const Side side : both_sides) {
    for (const std::string& file : snapshots[side].files) {
      if (!file.starts_with("docs/") && !file.starts_with("doc/") && may_declare_dependencies(file) &&
          (describes_project(file) || changes.files.contains(file)))
        files.insert(file);
    }
  }
  return files;
}

}  // namespace

DependencyChange find_dependency_change(const Sides<Snapshot>& snapshots, const Changes& changes) {
  DependencyChange change;
  for (const std::string& file : files_to_read(snapshots, changes)) {
    Sides<Declarations> declared{read_whole(snapshots.base, file), read_whole(snapshots.head, file)};
    const bool is_edited = !names_in_dispute(declared).empty();
    const bool is_locked =
        file.ends_with("pyproject.toml") && std::ranges::any_of(changes.files, is_lock_file);
    // The same versions may come from another index, built in another way.
    if ((declared.base.unread != declared.head.unread && !is_locked) ||
        (is_edited ? !describes_project(file) : declared.base.indexes != declared.head.indexes))
      change.unread_files.insert(file);
    if (!describes_project(file) || (!is_edited && mentions(file, "/"))) continue;
    if (is_edited) change.files.insert(file);
    for (const Side side : both_sides) take_over(declared[side], is_edited, change.declared[side]);
  }
  for (const Side side : both_sides) drop_overruled(change.declared[side]);
  change.disputed = names_in_dispute(change.declared);
  return change;
}

}  // namespace kernel_gate
