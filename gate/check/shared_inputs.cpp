#include "gate/check/shared_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

bool makes_nothing(const fs::path& file) {
  static const std::set<std::string> extensions{".md", ".rst", ".png", ".jpg", ".svg"};
  return extensions.contains(file.extension()) || file.native().starts_with(".git") ||
         file.stem() == ".kernel-gate" || file.stem() == "LICENSE";
}

bool may_make_files(const fs::path& file) {
  static const std::set<std::string> kinds{".py",     ".sh", ".mk", ".cmake", "Makefile", "CMakeLists.txt",
                                           "justfile"};
  return kinds.contains(file.extension()) || kinds.contains(file.filename());
}

/// Finds a file by way of which the change could reach a row's ignored files: one that changed and that the
/// row does not use, or a script that names one of them.
class MakerSearch {
 public:
  explicit MakerSearch(const Workspace& workspace) : workspace_(workspace) {}

  std::optional<std::string> find(const Job& job) {
    std::vector<std::string> suspects;
    std::ranges::remove_copy_if(workspace_.changes.files, std::back_inserter(suspects), makes_nothing);
    if (suspects.empty()) return std::nullopt;
    std::ranges::copy(scripts_naming(fs::path(*job.used_ignored_files.begin()).filename()),
                      std::back_inserter(suspects));
    const auto unused = std::ranges::find_if(
        suspects, [&](const std::string& file) { return !job.used_files.contains(file); });
    return unused == suspects.end() ? std::nullopt : std::optional(*unused);
  }

 private:
  const std::vector<std::string>& scripts_naming(const std::string& name) {
    constexpr std::size_t longest_script = 1U << 20U;
    const auto [entry, is_new] = scripts_by_name_.try_emplace(name);
    const Snapshot& head = workspace_.snapshots.head;
    for (const std::string& file : head.files) {
      if (is_new && may_make_files(file) &&
          mentions(read_start(head.root / file, longest_script).value_or(""), name))
        entry->second.push_back(file);
    }
    return entry->second;
  }

  const Workspace& workspace_;
  std::map<std::string, std::vector<std::string>> scripts_by_name_;
};

}  // namespace

OpenWatch watch_ignored_files(const Workspace& workspace) {
  return {workspace.snapshots.head.root, workspace.origin_rules.head.shared_ignored};
}

void check_origins(Job& job, const Sides<Origins>& origins, const Workspace& workspace) {
  for (const Side side : both_sides)
    require_own_code(origins[side], workspace.origin_rules[side], workspace.snapshots, workspace.changes);
  require_built_code(origins, workspace.origin_rules);
  for (const auto& [folder, package] : workspace.dropped_packages()) {
    for (const auto& [name, file] : origins.head.modules) {
      if (is_within(file, folder)) job.used_dropped_packages.insert(package);
    }
  }
  for (const Side side : both_sides) {
    const OriginRules& rules = workspace.origin_rules[side];
    std::vector<fs::path> files = origins[side].opened;
    for (const auto& [name, file] : origins[side].modules) files.push_back(file);
    for (const fs::path& file : files) {
      if (is_within(file, rules.snapshot)) job.used_files.insert(file.lexically_relative(rules.snapshot));
    }
    job.used_files.insert(job.path[side]);
    job.used_ignored_files.merge(shared_files_opened(origins[side], rules));
  }
}

void find_shared_inputs(Roster& roster, const Workspace& workspace) {
  MakerSearch makers(workspace);
  for (Job& job : roster.jobs) {
    if (!job.is_runnable() && job.row.status != Status::broken_at_head) continue;
    if (!workspace.unmet_dependencies.empty())
      job.row.gaps.push_back({Claim::own_code, workspace.unmet_dependencies});
    for (const std::string& package : job.used_dropped_packages) {
      job.row.gaps.push_back(
          {Claim::own_code,
           fmt::format("This change drops the dependency `{}`, but head still imported the installed copy. "
                       "Uninstall it, and the gate will install it for base alone.",
                       package)});
    }
    if (!job.is_runnable() || job.used_ignored_files.empty()) continue;
    const std::string shared = fmt::format("Both sides were given your working tree's {}, which git ignores.",
                                           name_first(job.used_ignored_files));
    if (const auto maker = makers.find(job)) {
      job.row.gaps.push_back(
          {Claim::own_code, fmt::format("{} If `{}` goes into it, this change was not measured: make it with "
                                        "`build:`. If not, list it under `shared_files:`.",
                                        shared, *maker)});
    } else {
      job.row.notes.push_back(shared);
    }
  }
}

}  // namespace kernel_gate
