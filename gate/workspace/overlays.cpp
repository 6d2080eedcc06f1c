#include "gate/workspace/overlays.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/revision/import_roots.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

std::set<std::string> caps_on(const std::string& name, const Declarations& declared) {
  std::set<std::string> caps;
  for (const auto* part : {&declared.needed, &declared.optional}) {
    for (const Requirement& each : *part) {
      if (each.name == name) caps.merge(each.caps());
    }
  }
  return caps;
}

/// The folder, and those that its .pth files add, which Python reads only in an environment's own.
std::vector<fs::path> search_path_of(const fs::path& folder) {
  std::vector<fs::path> folders{folder};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != ".pth") continue;
    for (const std::string& line : split(read_start(entry.path(), 65536).value_or(""), '\n')) {
      const fs::path added = (folder / trim(line)).lexically_normal();
      std::error_code not_a_path;
      if (is_within(added, folder) && fs::is_directory(added, not_a_path)) folders.push_back(added);
    }
  }
  return folders;
}

}  // namespace

Overlays::Overlays(const Task& task, const Sides<Interpreter>& interpreters, const Sides<Snapshot>& snapshots)
    : task_(task), interpreters_(interpreters), snapshots_(snapshots) {}

PackageOrder Overlays::order_for(Side side, const DependencyChange& change) const {
  const Declarations& declared = change.differing[side];
  const Distributions installed = list_distributions(interpreters_[side].search_path);
  PackageOrder order{.requirements = declared.needed, .indexes = declared.indexes};
  for (const Requirement& each : declared.optional)
    (installed.contains(each.name) ? order.requirements : order.constraints).insert(each);
  // The project's own name, as in `mine[gpu]`, stands for its snapshot.
  std::erase_if(order.requirements, [&](const Requirement& each) {
    return installed.contains(each.name) && installed.at(each.name).is_local;
  });
  // Where the change moves a cap, the installed release may suit both sides and still hide what it does.
  for (const Requirement& each : order.requirements) {
    const std::set<std::string> others = caps_on(each.name, change.differing[other(side)]);
    if (!others.empty() && others != caps_on(each.name, declared)) order.newest.insert(each.name);
  }
  for (const std::string& text : task_.trees[side].packages) {
    const Requirement named = read_requirement(text).value();
    std::erase_if(order.requirements, [&](const Requirement& each) { return each.name == named.name; });
    std::erase_if(order.constraints, [&](const Requirement& each) { return each.name == named.name; });
    order.requirements.insert(named);
    order.newest.insert(named.name);
  }
  for (const Requirement& each : order.requirements) {
    if (each.is_pinned()) order.newest.erase(each.name);
  }
  return order;
}

void Overlays::refuse_own_code(Side side, const fs::path& folder) const {
  const std::vector<fs::path> roots = find_import_roots(snapshots_[side], task_.matrix.head.python_path, {});
  for (const auto& [name, distribution] : list_distributions({folder})) {
    const bool is_named = std::ranges::any_of(
        task_.trees[side].packages,
        [&, name = name](const std::string& text) { return read_requirement(text).value().name == name; });
    for (const fs::path& module : is_named ? distribution.top_level() : std::set<fs::path>{}) {
      const fs::path own =
          module.extension() == ".py" ? module.filename() : module.filename() / "__init__.py";
      if (module.stem() == "tests" ||
          std::ranges::none_of(roots, [&](const fs::path& root) { return entry_exists(root / own); }))
        continue;
      throw UsageError(
          fmt::format("The repository has its own `{}`, which would run in place of the release of {}. To "
                      "compare with a release of your own, name its tag with --base.",
                      module.stem().string(), name));
    }
  }
}

void Overlays::install(const DependencyChange& change, const fs::path& scratch, const fs::path& cache,
                       double limit_seconds, Progress& progress) {
  const Sides<fs::path> targets{scratch / "base/packages", scratch / "head/packages"};
  for (const Side side : both_sides) {
    fs::create_directories(targets[side]);
    const PackageOrder order = order_for(side, change);
    if (order.requirements.empty()) continue;
    progress.stage(fmt::format("Installing {}'s packages", name_of(side)));
    try {
      Installer(interpreters_[side], scratch / "uv", cache, task_.sandbox || task_.audit, limit_seconds)
          .lay_over(order, targets[side]);
    } catch (const InstallError& error) {
      problem = fmt::format("{}'s packages could not be installed ({})", name_of(side), error.what());
      if (task_.names_packages()) throw UsageError(fmt::format("No verdict: {}.", problem));
      return;
    }
    refuse_own_code(side, targets[side]);
  }
  if (fs::is_empty(targets.base) && fs::is_empty(targets.head)) return;
  for (const Side side : both_sides) folders[side] = search_path_of(targets[side]);
}

std::vector<PackageChange> compare_packages(const Sides<Distributions>& installed) {
  std::map<std::string, PackageChange> by_name;
  std::set<std::string> own;
  for (const Side side : both_sides) {
    for (const auto& [name, distribution] : installed[side]) {
      by_name.try_emplace(name, PackageChange{name}).first->second.versions[side] = distribution.version;
      if (distribution.is_local) own.insert(name);
    }
  }
  std::vector<PackageChange> changes;
  for (const auto& [name, change] : by_name) {
    if (change.versions.base != change.versions.head && !own.contains(name)) changes.push_back(change);
  }
  std::ranges::stable_partition(
      changes, [](const PackageChange& change) { return change.versions.base && change.versions.head; });
  return changes;
}

}  // namespace kernel_gate
