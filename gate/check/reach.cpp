#include "gate/check/reach.hpp"

#include <algorithm>

#include "gate/system/on_both_sides.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_changed_files = 1000;

/// Anyone can learn whether a file exists, or where a link leads, without opening it. A compiler's cache can
/// do the same for its sources.
bool shows_only_when_opened(const std::string& file, const Workspace& workspace) {
  const auto status = [&](Side side) { return fs::symlink_status(workspace.snapshots[side].root / file); };
  return fs::is_regular_file(status(Side::base)) && fs::is_regular_file(status(Side::head)) &&
         status(Side::base).permissions() == status(Side::head).permissions() && !is_native_source(file);
}

void add_edits(const std::string& file, const Sides<FileOutline>& outlines, ChangeMap& change) {
  if (outlines.base.rest != outlines.head.rest) return;  // Importing it is then a use of the change.
  for (const Side side : both_sides) {
    std::vector<OutlinedFunction>& edited = change.edits[side][file];
    for (std::size_t index = 0; index < outlines[side].functions.size(); ++index) {
      const OutlinedFunction& function = outlines[side].functions[index];
      if (function.body != outlines[other(side)].functions.at(index).body) edited.push_back(function);
    }
  }
}

std::vector<fs::path> take_opened(const OpenWatch& watch) {
  std::vector<fs::path> opened;
  watch.add_opened(opened);
  return opened;
}

}  // namespace

std::optional<ChangeMap> map_change(const Task& task, const Workspace& workspace, Servers& servers,
                                    const std::string& runtime) {
  ChangeMap change{.files = workspace.changes.files};
  const auto is_changed = [&](const std::string& file) { return change.files.contains(file); };
  if (!task.timing || !task.timing->spares_unreached || workspace.may_differ_in_packages() ||
      workspace.has_build() || change.files.size() > most_changed_files ||
      std::ranges::any_of(task.matrix.config_files, is_changed) ||
      !std::ranges::all_of(change.files,
                           [&](const auto& file) { return shows_only_when_opened(file, workspace); }))
    return std::nullopt;

  std::vector<std::string> modules;
  std::ranges::copy_if(change.files, std::back_inserter(modules),
                       [](const std::string& file) { return file.ends_with(".py"); });
  if (modules.empty()) return change;
  Sides<std::map<std::string, FileOutline>> outlines;
  try {
    on_both_sides(
        [&](Side side) { outlines[side] = read_outlines(*servers.fork_worker(side, runtime), modules); });
  } catch (const WorkerFailed&) {
    return std::nullopt;
  }
  for (const auto& [file, outline] : outlines.base) {
    if (outlines.head.contains(file)) add_edits(file, {outline, outlines.head.at(file)}, change);
  }
  return change;
}

ReachWatch::ReachWatch(WorkerProcess& scout, const std::optional<ChangeMap>& change) : scout_(scout) {
  if (!change) return;
  const fs::path& snapshot = scout.launcher().imports.snapshot;
  if (!scout.attempt([&] { watch_change(scout, change->edits[scout.launcher().side], change->files); }))
    return;
  opens_.emplace(snapshot, change->files);
  // Linux may have no room for the watches, and some file systems tell nothing.
  for (const std::string& file : change->files) read_start(snapshot / file, 1);
  if (take_opened(*opens_).size() != change->files.size()) opens_.reset();
}

void ReachWatch::forget_others() const {
  if (opens_) take_opened(*opens_);
}

bool ReachWatch::may_reach_row() {
  bool is_reached = true;
  scout_.attempt([&] { is_reached = find_reach(scout_); });
  // What was read may have been kept for later rows.
  if (opens_ && !take_opened(*opens_).empty()) opens_.reset();
  return is_reached || !opens_;
}

}  // namespace kernel_gate
