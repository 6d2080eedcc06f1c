#include "gate/workspace/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "gate/revision/import_roots.hpp"
#include "gate/revision/interpreter_view.hpp"
#include "gate/revision/named_sources.hpp"
#include "gate/revision/outward_links.hpp"
#include "gate/system/clean_up.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/system/text.hpp"
#include "gate/system/write_guard.hpp"
#include "gate/workspace/sandbox_trial.hpp"
#include "gate/workspace/search_paths.hpp"

namespace kernel_gate {
namespace {

constexpr double default_build_limit_seconds = 3600;

/// Folders in the repository that hold no code of its own: an interpreter's, and the gate's.
std::vector<fs::path> environments_in(const fs::path& repository, const Sides<Interpreter>& interpreters,
                                      std::vector<fs::path> folders) {
  for (const Side side : both_sides) {
    folders.insert(folders.end(), interpreters[side].prefixes.begin(), interpreters[side].prefixes.end());
    folders.insert(folders.end(), interpreters[side].site_folders.begin(),
                   interpreters[side].site_folders.end());
  }
  std::erase_if(folders, [&](const fs::path& folder) {
    return folder == repository || !is_within(folder, repository);
  });
  return folders;
}

/// Where the ignored links lead, but for those to the repository or to the interpreter, whose files are no
/// data.
std::map<fs::path, std::string> find_link_targets(const OriginRules& rules) {
  std::vector<fs::path> no_data = rules.interpreter_folders;
  no_data.insert(no_data.end(), {rules.snapshot, rules.repository});
  std::map<fs::path, std::string> targets;
  for (const std::string& name : rules.shared_ignored) {
    if (!fs::is_symlink(rules.snapshot / name)) continue;
    const fs::path target = final_target(rules.snapshot / name);
    const auto overlaps = [&](const fs::path& folder) {
      return is_within(target, folder) || is_within(folder, target);
    };
    if (std::ranges::none_of(no_data, overlaps)) targets[target] = name;
  }
  return targets;
}

bool holds_module(const Snapshot& snapshot, const std::string& module) {
  const std::string path = "/" + replace_all(module, ".", "/");
  return std::ranges::any_of(snapshot.files, [&](const std::string& file) {
    return file.ends_with(".py") &&
           (mentions("/" + file, path + "/") || ("/" + file).ends_with(path + ".py"));
  });
}

/// Head must not newly exempt code that base has from the check of origins.
Config without_new_exemptions(Config head, const Config& base, const Snapshot& base_snapshot) {
  head.shared_files = base.shared_files;
  std::erase_if(head.shared_modules, [&](const std::string& module) {
    return std::ranges::count(base.shared_modules, module) == 0 && holds_module(base_snapshot, module);
  });
  return head;
}

/// The reference cannot then import the candidate by accident, as it would one named after a library.
void part_rivals(const Rivals& rivals, const Sides<Snapshot>& snapshots) {
  if (rivals.paths.head != rivals.paths.base) fs::remove(snapshots.base.root / rivals.paths.head);
  for (const auto& [name, source] : rivals.candidate_files)
    copy_entry(fs::canonical(source), snapshots.head.root / name);
}

AuditRole role_of(Side side, const std::optional<Rivals>& rivals, const Snapshot& snapshot) {
  if (!rivals) return {};
  std::set<std::string> files{rivals->paths[side]};
  for (const auto& [name, source] : rivals->candidate_files) files.insert(name);
  const auto compiles = [&](const std::string& file) {
    return mentions(read_start(snapshot.root / file, largest_source_bytes).value_or(""), "torch.compile");
  };
  return {side == Side::base, side == Side::head ? rivals->paths.base : "",
          std::ranges::any_of(files, compiles)};
}

}  // namespace

Workspace::Workspace(const Task& task, TreeSource& source, Sides<Interpreter> its_interpreters,
                     Progress& progress)
    : interpreters(std::move(its_interpreters)),
      compile_limit_seconds(task.matrix.head.build_timeout.value_or(default_build_limit_seconds)),
      task_(task),
      source_(source),
      repository_(task.repository),
      setup_(task.matrix.head),
      cache_(cache_directory().value_or(scratch_.path() / "cache")) {
  const std::vector<fs::path> left_out =
      environments_in(repository_.root(), interpreters, {scratch_.path(), cache_});
  progress.stage("Copying base and head");
  take_snapshots(left_out);
  changes = source.compare(snapshots);
  // With two interpreters, the user has given each side its environment.
  if (shares_interpreter()) dependencies_ = find_dependency_change(snapshots, changes);
  for (const Side side : both_sides) origin_rules[side].environments = left_out;
  if (task.rivals) part_rivals(*task.rivals, snapshots);
  if (task.matrix.is_base_binding)
    setup_ = without_new_exemptions(std::move(setup_), *task.matrix.base, snapshots.base);
}

KeptTree Workspace::kept_tree(Side side) const {
  // Without a sandbox, code under audit could forge what is kept.
  if ((task_.audit && !task_.sandbox) || is_within_any(cache_, {repository_.root(), scratch_.path()}))
    return {};
  return {cache_, scratch_.path(),
          fmt::format("{} {} {}", source_.name(), name_of(side), task_.trees[side].is_working_tree)};
}

void Workspace::take_snapshots(const std::vector<fs::path>& left_out) {
  wait_for_clean_up();  // An earlier workspace's: it holds the trees, and would disturb the timings.
  const Sides<KeptTree> kept{kept_tree(Side::base), kept_tree(Side::head)};
  // The snapshots are declared before the scratch folder, and so outlive it.
  scratch_.remove_in_background([kept, &taken = snapshots] {
    on_both_sides([&](Side side) { kept[side].put_back(taken[side].root, std::move(taken[side].known)); });
  });
  on_both_sides([&](Side side) {
    snapshots[side] = source_.take(side, snapshot_folder(scratch_.path(), side), left_out, kept[side]);
  });
  // What both sides lack does not set them apart.
  std::erase_if(snapshots.base.missing,
                [&](const auto& gap) { return snapshots.head.missing.contains(gap.first); });
}

void Workspace::prepare(Progress& progress) {
  if (task_.sandbox) test_sandbox(interpreters.head.executable, view_of(Side::head), task_.sandbox->limits());
  if (task_.names_packages() || !dependencies_.files.empty())
    overlays_.install(dependencies_, scratch_.path(), cache_, compile_limit_seconds, progress);
  if (has_build()) build_sides(progress);
  compare_environments();
  account_for_dependencies();

  unpack_shim(scratch_.path());
  const bool are_links_read_only = task_.sandbox || WriteGuard::available() != WriteGuard::Method::none;
  // After the builds, which must not find stale generated files.
  const IgnoredFiles ignored = source_.find_ignored(origin_rules.head.environments, are_links_read_only);
  const std::uintmax_t room = room_for_copies(scratch_.path(), are_links_read_only);
  on_both_sides([&](Side side) { prepare_side(side, ignored, room); });
  const auto guard = guard_links();  // One for both, so that they can share a server.
  for (const Side side : both_sides) {
    launchers[side].server.write_guard = guard;
    origin_rules[side].other_folders = origin_rules[other(side)].own_folders;
    if (task_.audit) launchers[side].audit = role_of(side, task_.rivals, snapshots[side]);
    if (task_.sandbox) confine_side(side);
    launchers[side].takes_gpu_turns = task_.audit || task_.sandbox || task_.profiling;
  }
  warn_about_gaps(ignored);
}

bool Workspace::has_workload(Side side, const std::string& path) const {
  // One copy of a model on both sides would be compared with itself. Python files get a fuller refusal later.
  if (sides_differ_in_files_alone() && !path.ends_with(".py") && origin_rules[side].is_shared_ignored(path))
    return false;
  if (snapshots[side].has(path)) return true;
  return has_build() && (!builds_[side] || entry_exists(builds_[side]->tree() / path));
}

// One after the other: a build may use all the cores and most of the memory.
void Workspace::build_sides(Progress& progress) {
  const auto guard = guard_links();
  for (const Side side : both_sides) {
    progress.stage(fmt::format("Building {}", name_of(side)));
    BuildRequest build_request{.limit_seconds = compile_limit_seconds,
                               .commit = task_.trees[side].commit,
                               .cache = cache_,
                               .overlay = overlays_.folders[side],
                               .environment = moved_search_paths(inherited_environment(), repository_.root(),
                                                                 origin_rules[side].environments, "."),
                               .write_guard = guard};
    build_request.environment.merge(environment_for_user_code());
    build_request.environment["TMPDIR"] = scratch_.path();
    if (task_.sandbox) {
      build_request.cache = snapshots[side].root.parent_path();
      build_request.view = view_of(side);
      build_request.limits = task_.sandbox->limits();
    }
    for (const std::string& script : task_.trees[side].builds) {
      build_request.script = script;
      Build build = build_snapshot(repository_, snapshots[side], interpreters[side], build_request);
      if (build.from_cache) progress.stage(fmt::format("Found {}'s build in the cache", name_of(side)));
      if (build.failure.empty()) {
        builds_[side] = std::move(build);
        build_failures[side].reset();
        break;
      }
      if (!build_failures[side]) build_failures[side] = {build.failure, build.log};
    }
  }
}

void Workspace::compare_environments() {
  const auto adds_packages = [&](Side side) { return builds_[side] || !overlays_.folders[side].empty(); };
  if (shares_interpreter() && std::ranges::none_of(both_sides, adds_packages)) return;
  Sides<Distributions> installed;
  for (const Side side : both_sides) {
    std::vector<fs::path> folders = overlays_.folders[side];
    if (builds_[side]) folders.insert(folders.begin(), builds_[side]->site_folder(interpreters[side]));
    std::ranges::copy(interpreters[side].search_path, std::back_inserter(folders));
    installed[side] = list_distributions(folders);
  }
  packages = compare_packages(installed);
  for (const PackageChange& package : packages) {
    // Their ops say more than their lines.
    if (package.name == "torch" || package.name == "triton" || package.name == "numpy") continue;
    for (const Side side : both_sides) {
      if (package.versions[side])
        std::ranges::copy(installed[side].at(package.name).top_level(),
                          std::back_inserter(differing_modules[side]));
    }
  }
}

void Workspace::account_for_dependencies() {
  if (has_build() && overlays_.folders.head.empty() && !packages.empty())
    return;  // The builds installed them.
  if (!overlays_.problem.empty()) {
    unmet_dependencies = fmt::format(
        "This change edits the dependencies in {}, but {}. Both sides ran on the installed ones, so that "
        "edit was "
        "not measured.",
        name_first(dependencies_.files), overlays_.problem);
  } else if (!dependencies_.unread_files.empty()) {
    unmet_dependencies = fmt::format(
        "This change edits the dependencies in {}, which the gate cannot install from, so that edit was not "
        "measured. Name the packages with `--base-with` and `--head-with`, which the action has as inputs, "
        "or give base its own environment "
        "with "
        "`--base-python`.",
        name_first(dependencies_.unread_files));
  } else if (packages.empty() && !dependencies_.files.empty()) {
    notes.push_back(
        fmt::format("This change edits the dependencies in {}, and both sides come to the same packages.",
                    name_first(dependencies_.files)));
  }
  if (!task_.names_packages()) return;
  unmet_dependencies.clear();
  if (packages.empty() && changes.files.empty())
    warnings.emplace_back("Both sides come to the same packages, so this run compares the code with itself.");
}

void Workspace::prepare_side(Side side, const IgnoredFiles& ignored, std::uintmax_t room) {
  const Snapshot& snapshot = snapshots[side];
  const Interpreter& interpreter = interpreters[side];
  const std::optional<Build>& build = builds_[side];

  OriginRules& rules = origin_rules[side];
  rules.side = side;
  rules.repository = repository_.root();
  rules.snapshot = snapshot.root;
  rules.own_folders = {snapshot.root.parent_path()};
  rules.installed = find_installed_copies(interpreter, repository_.root(), snapshots.head);
  rules.other_checkouts = find_other_checkouts(interpreter, repository_, snapshots.head);
  rules.interpreter_folders = interpreter.prefixes;
  rules.interpreter_folders.insert(rules.interpreter_folders.end(), interpreter.site_folders.begin(),
                                   interpreter.site_folders.end());
  rules.has_build = has_build();
  rules.shared_ignored = source_.share(ignored, snapshot.root, room);
  rules.ignored_by_target = find_link_targets(rules);
  rules.withheld_binaries = ignored.binaries;
  rules.shared_modules = setup_.shared_modules;
  rules.shared_files = setup_.shared_files;

  Launcher& launcher = launchers[side];
  launcher = make_launcher(side, build ? build->prefix() / "bin/python" : interpreter.executable,
                           scratch_.path(), cache_);
  Environment& server_environment = launcher.server.environment;
  server_environment["KERNEL_GATE_PRELOAD"] = fmt::format("{}", fmt::join(setup_.preload, " "));
  prepend_path(server_environment, "PATH", interpreter.executable.parent_path());
  if (build) activate_prefix(server_environment, build->prefix());
  for (const fs::path& folder : overlays_.folders[side])
    prepend_path(server_environment, "PYTHONPATH", folder);
  launcher.environment.merge(
      moved_search_paths(server_environment, repository_.root(), rules.environments, snapshot.root));
  // The loader reads its path at start-up only. The shim moves Python's itself, and needs it to be absolute.
  if (launcher.environment.contains("LD_LIBRARY_PATH"))
    server_environment["LD_LIBRARY_PATH"] = launcher.environment["LD_LIBRARY_PATH"];
  if (launcher.environment.contains("PYTHONPATH")) {
    server_environment["PYTHONPATH"] =
        moved_search_paths(server_environment, repository_.root(), {}, repository_.root()).at("PYTHONPATH");
  }
  // Where the sides cannot share a server, the same interpreter can at least be laid out alike.
  launcher.server.fixed_addresses = (build || !overlays_.folders[side].empty()) && shares_interpreter();
  ImportPlan& imports = launcher.imports;
  imports.roots = find_import_roots(snapshot, setup_.python_path, rules.installed);
  imports.mirrors = {repository_.root()};
  imports.environments = rules.environments;
  imports.shared_modules = rules.shared_modules;
  if (!build) return;

  rules.own_folders.push_back(build->folder);
  // What the build installed comes first: unlike the sources, it includes the compiled extensions.
  imports.roots.insert(imports.roots.begin(), build->site_folder(interpreter));
  imports.mirrors.insert(imports.mirrors.begin(), build->tree());
}

std::shared_ptr<const WriteGuard> Workspace::guard_links() {
  if (task_.sandbox) return nullptr;
  std::vector<fs::path> own_folders = origin_rules.head.environments;
  own_folders.insert(own_folders.end(), {scratch_.path(), cache_});
  for (const Side side : both_sides)
    std::ranges::copy(interpreters[side].prefixes, std::back_inserter(own_folders));
  std::erase_if(own_folders, [&](const fs::path& folder) { return is_within(repository_.root(), folder); });
  return guard_outward_links({&snapshots.base, &snapshots.head}, repository_.root(), std::move(own_folders));
}

SandboxView Workspace::view_of(Side side) const {
  SandboxView view = view_for(interpreters[side], {repository_.root(), scratch_.path(), cache_});
  view.shown.insert(view.shown.end(), task_.sandbox->readable.begin(), task_.sandbox->readable.end());
  std::ranges::copy(overlays_.folders[side], std::back_inserter(view.shown));
  if (builds_[side]) view.shown.push_back(builds_[side]->folder);
  return view;
}

void Workspace::confine_side(Side side) {
  Launcher& launcher = launchers[side];
  // An editable install's folder is hidden, so Python no longer lists it for the shim to move.
  for (const fs::path& folder : interpreters[side].search_path) {
    if (auto moved =
            moved_folder(folder, repository_.root(), origin_rules[side].environments, snapshots[side].root))
      launcher.imports.roots.emplace_back(std::move(*moved));
  }
  confine(launcher, view_of(side), task_.sandbox->limits());
}

void Workspace::warn_about_gaps(const IgnoredFiles& ignored) {
  for (const Side side : both_sides) {
    for (const std::string& submodule : snapshots[side].absent_submodules) {
      warnings.push_back(
          fmt::format("Submodule `{}` is not checked out, so it is empty. Run `git submodule update --init "
                      "--recursive` if a workload needs it.",
                      submodule));
    }
  }
  for (const Side side : both_sides) {
    if (snapshots[side].withheld.empty()) continue;
    const std::size_t others = snapshots[side].withheld.size() - 1;
    warnings.push_back(
        fmt::format("Workloads were not given `{}`{}: it could not be copied, and this machine cannot make a "
                    "link into your "
                    "checkout read-only. Set TMPDIR to a folder with more room, or allow user namespaces.",
                    snapshots[side].withheld.front(), others > 0 ? fmt::format(" and {} more", others) : ""));
  }
  for (const std::string& folder : setup_.python_path) {
    if (!entry_exists(snapshots.head.root / folder))
      warnings.push_back(
          fmt::format("`python_path` names `{}`, which does not exist. Check the path.", folder));
  }
  const auto source = std::ranges::find_if(changes.files, is_native_source);
  if (!has_build() && source != changes.files.end() && !ignored.binaries.empty()) {
    warnings.push_back(
        fmt::format("`{}` changed, but there is no `build:` command, and ignored binaries such as `{}` are "
                    "given to neither side. "
                    "Unless the workload compiles it, that change was not measured.",
                    *source, ignored.binaries.front()));
  }
}

}  // namespace kernel_gate
