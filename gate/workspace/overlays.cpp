#include "gate/workspace/overlays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "gate/result/usage_error.hpp"
#include "gate/revision/import_roots.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

std::vector<Requirement> said_of(const std::string& name, const Declarations& declared) {
  std::vector<Requirement> said;
  for (const auto* part : {&declared.needed, &declared.optional, &declared.locked})
    std::ranges::copy_if(*part, std::back_inserter(said),
                         [&](const Requirement& each) { return each.name == name; });
  return said;
}

std::set<std::string> caps_on(const std::string& name, const Declarations& declared) {
  std::set<std::string> caps;
  for (const Requirement& each : said_of(name, declared)) caps.merge(each.caps());
  return caps;
}

/// Empty if the installed one stays.
std::string release_in(const std::set<Requirement>& planned, const std::string& name) {
  const auto found = std::ranges::find(planned, name, &Requirement::name);
  return found == planned.end() ? "" : found->text;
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
  const Declarations& declared = change.declared[side];
  const Distributions installed = list_distributions(interpreters_[side].search_path);
  PackageOrder order{.indexes = declared.indexes};
  for (const std::string& name : change.disputed) {
    // The project's own name, as in `mine[gpu]`, stands for its snapshot.
    if (installed.contains(name) ? installed.at(name).is_local
                                 : std::ranges::count(declared.needed, name, &Requirement::name) == 0)
      continue;
    for (const Requirement& each : said_of(name, declared)) order.requirements.insert(each);
    // Where the change moves a cap, the installed release may suit both sides and still hide what it does.
    if (caps_on(name, change.declared.base) != caps_on(name, change.declared.head) &&
        !said_of(name, change.declared.base).empty() && !said_of(name, change.declared.head).empty())
      order.newest.insert(name);
  }
  for (const auto* part : {&declared.needed, &declared.locked}) {
    std::ranges::copy_if(*part, std::inserter(order.constraints, order.constraints.end()),
                         [&](const Requirement& each) { return !installed.contains(each.name); });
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
  find_dropped(change);
  const Sides<PackageOrder> orders{order_for(Side::base, change), order_for(Side::head, change)};
  if (orders.base.requirements.empty() && orders.head.requirements.empty()) return;
  progress.stage("Installing each side's packages");
  const Sides<fs::path> targets{scratch / "base/packages", scratch / "head/packages"};
  Sides<std::optional<Installer>> installers;
  Sides<std::set<Requirement>> planned;
  const auto for_each_side = [&](const std::function<void(Side)>& step) {
    return std::ranges::all_of(both_sides, [&](Side side) {
      try {
        step(side);
      } catch (const InstallError& error) {
        problem = fmt::format("{}'s packages could not be installed ({})", name_of(side), error.what());
        if (task_.names_packages()) throw UsageError(fmt::format("No verdict: {}.", problem));
      }
      return problem.empty();
    });
  };
  const auto plan = [&](Side side) {
    planned[side] =
        installers[side]
            .emplace(interpreters_[side], scratch / "uv", cache, task_.sandbox || task_.audit, limit_seconds)
            .plan(orders[side]);
  };
  const auto fill = [&](Side side) {
    // A cap that holds nothing back is no reason to leave the installed release.
    PackageOrder order = orders[side];
    const bool plans_again =
        !task_.names_packages() && std::erase_if(order.newest, [&](const std::string& name) {
                                     return release_in(planned.base, name) == release_in(planned.head, name);
                                   }) > 0;
    fs::create_directories(targets[side]);
    installers[side]->install(plans_again ? installers[side]->plan(order) : planned[side], order.indexes,
                              targets[side]);
    refuse_own_code(side, targets[side]);
  };
  if (!for_each_side(plan) || !for_each_side(fill) ||
      (fs::is_empty(targets.base) && fs::is_empty(targets.head)))
    return;
  for (const Side side : both_sides) folders[side] = search_path_of(targets[side]);
}

void Overlays::find_dropped(const DependencyChange& change) {
  const Distributions installed = list_distributions(interpreters_.head.search_path);
  for (const Requirement& each : change.declared.base.needed) {
    // The shim itself imports these two.
    if (!installed.contains(each.name) || !said_of(each.name, change.declared.head).empty() ||
        each.name == "numpy" || each.name == "torch")
      continue;
    if (std::ranges::any_of(installed, [&](const auto& other) {
          return !other.second.is_local && other.second.needs(each.name);
        }))
      continue;
    for (const fs::path& module : installed.at(each.name).top_level()) dropped[module] = each.name;
  }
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
