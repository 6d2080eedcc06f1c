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

std::set<std::string> names_in_dispute(const Sides<Declarations>& declared) {
  Sides<std::set<Requirement>> all;
  for (const Side side : both_sides) {
    all[side] = declared[side].needed;
    all[side].insert(declared[side].optional.begin(), declared[side].optional.end());
  }
  std::vector<Requirement> disputed;
  std::ranges::set_symmetric_difference(all.base, all.head, std::back_inserter(disputed));
  std::set<std::string> names;
  for (const Requirement& requirement : disputed) names.insert(requirement.name);
  return names;
}

}  // namespace

DependencyChange find_dependency_change(const Sides<Snapshot>& snapshots, const Changes& changes) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  DependencyChange change;
  Sides<Declarations>& differing = change.differing;
  for (const std::string& file : changes.files) {
    if (!may_declare_dependencies(file) || file.starts_with("docs/") || file.starts_with("doc/")) continue;
    Sides<Declarations> declared;
    for (const Side side : both_sides)
      declared[side] =
          read_declarations(file, read_start(snapshots[side].root / file, most_bytes).value_or(""));
    const std::set<std::string> names = names_in_dispute(declared);
    const bool is_locked =
        file.ends_with("pyproject.toml") && std::ranges::any_of(changes.files, is_lock_file);
    // The same versions may come from another index, built in another way.
    if ((declared.base.unread != declared.head.unread && !is_locked) ||
        (names.empty() ? declared.base.indexes != declared.head.indexes : !describes_project(file)))
      change.unread_files.insert(file);
    if (names.empty() || !describes_project(file)) continue;
    change.files.insert(file);
    for (const Side side : both_sides) {
      for (const auto part : {&Declarations::needed, &Declarations::optional}) {
        std::erase_if(declared[side].*part,
                      [&](const Requirement& each) { return !names.contains(each.name); });
        (differing[side].*part).merge(declared[side].*part);
      }
      differing[side].indexes.merge(declared[side].indexes);
    }
  }
  if (names_in_dispute(differing).empty()) change.files.clear();  // They only moved between files.
  return change;
}

}  // namespace kernel_gate
