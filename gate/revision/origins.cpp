#include "gate/revision/origins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/revision/ignored_files.hpp"
#include "gate/system/path_pattern.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

std::string_view build_fix(const OriginRules& rules) {
  if (rules.has_build) return "Make the `build:` command build it, in place or with `pip install`";
  return "Add a build command to .kernel-gate.yml, such as `build: pip install --no-build-isolation .`, so "
         "that "
         "each side builds its own";
}

bool is_shared(const std::string& module, const OriginRules& rules) {
  return std::ranges::any_of(rules.shared_modules, [&](const std::string& name) {
    return module == name || module.starts_with(name + ".");
  });
}

bool is_shared_file(const std::string& name, const OriginRules& rules) {
  return std::ranges::any_of(rules.shared_files,
                             [&](const std::string& pattern) { return matches_path(pattern, name); });
}

class OriginCheck {
 public:
  OriginCheck(const OriginRules& rules, const Sides<Snapshot>& snapshots, const Changes& changes)
      : rules_(rules), snapshots_(snapshots), changes_(changes) {
    for (const std::string& file : changes.files) changed_by_name_.emplace(fs::path(file).filename(), file);
  }

  void check_module(const std::string& name, const fs::path& file) const {
    const std::string what = fmt::format("module {}", name);
    if (is_within(file, rules_.snapshot) && !is_version_file(file) &&
        rules_.shared_ignored.contains(file.lexically_relative(rules_.snapshot))) {
      refuse(what, file.lexically_relative(rules_.snapshot),
             "which git ignores, so there is one copy for both sides",
             "Commit it, generate it with a `build:` command, or, if no change can affect it, list it under "
             "`shared_modules:`");
    }
    check_code(what, file);
    if (is_within_any(file, rules_.own_folders)) return;
    const auto [first, last] = changed_by_name_.equal_range(file.filename());
    for (auto changed = first; changed != last; ++changed) {
      if (!is_copy_of(name, file, changed->second)) continue;
      refuse(what, file, fmt::format("a copy of {}, which this change touches", changed->second),
             "List the folder that holds the package under `python_path:`, or install it with a `build:` "
             "command");
    }
  }

  void check_code(std::string_view what, const fs::path& file) const {
    if (is_within_any(file, rules_.own_folders)) return;
    if (rules_.installed.contains(file))
      refuse(what, file, "a copy installed from this repository", build_fix(rules_));
    if (is_within_any(file, rules_.other_folders)) {
      refuse(what, file, "which is the other side's",
             "Find it relative to __file__, and cache no paths between runs");
    }
    if (is_in_working_tree(file)) {
      refuse(what, file, "in your working tree",
             fmt::format("Find it relative to __file__. If it is built: {}", build_fix(rules_)));
    }
    if ((is_within_any(file, rules_.other_checkouts) && !is_within_any(file, rules_.interpreter_folders)) ||
        name_in_other_checkout(file))
      refuse(what, file, "in another checkout of this repository", build_fix(rules_));
  }

  void check_opened(const fs::path& file) const {
    if (is_within_any(file, rules_.own_folders)) return;
    const bool is_near = is_in_working_tree(file);
    const auto name = is_near ? file.lexically_relative(rules_.repository) : name_in_other_checkout(file);
    if (!name || !changes_.files.contains(*name)) return;
    refuse("a file that this change touches", file,
           is_near ? "in your working tree" : "in another checkout of this repository",
           "Find it relative to __file__");
  }

 private:
  [[noreturn]] void refuse(std::string_view what, const fs::path& file, std::string_view why,
                           std::string_view fix) const {
    throw UsageError(fmt::format(
        "No verdict: the {} side loaded {} from {}, {}. Both sides could be running the same code.\n{}.",
        name_of(rules_.side), what, file.string(), why, fix));
  }

  [[nodiscard]] bool is_in_working_tree(const fs::path& file) const {
    return is_within(file, rules_.repository) && !is_within_any(file, rules_.environments);
  }

  /// For one that neither git nor an installation tells of, such as a runner's own clone.
  [[nodiscard]] std::optional<fs::path> name_in_other_checkout(const fs::path& file) const {
    if (is_within_any(file, rules_.interpreter_folders)) return std::nullopt;
    const Snapshot& snapshot = snapshots_[rules_.side];
    for (fs::path root = file.parent_path(); root.has_relative_path(); root = root.parent_path()) {
      fs::path name = file.lexically_relative(root);
      if (snapshot.has(name) && has_most_of(root, snapshot.files)) return name;
    }
    return std::nullopt;
  }

  /// By its place in a top-level package, which also finds a stale copy, or by its content.
  [[nodiscard]] bool is_copy_of(const std::string& module, const fs::path& file,
                                const std::string& changed) const {
    const std::string in_package = "/" + replace_all(module, ".", "/") + ".py";
    if (module.find('.') != std::string::npos && ("/" + changed).ends_with(in_package)) {
      const std::string folder = changed.substr(0, changed.size() + 1 - in_package.size());
      if (!snapshots_[rules_.side].has(folder + "__init__.py")) return true;
    }
    // Short files, such as a licence header alone, are alike by chance.
    constexpr std::size_t shortest_telling_bytes = 64;
    constexpr std::size_t compared_bytes = std::size_t{4} << 20U;
    const std::string content = read_start(file, compared_bytes).value_or("");
    const auto at = [&](Side side) { return read_start(snapshots_[side].root / changed, compared_bytes); };
    return content.size() >= shortest_telling_bytes && at(Side::base) && at(Side::head) &&
           (content == at(Side::base) || content == at(Side::head));
  }

  const OriginRules& rules_;
  const Sides<Snapshot>& snapshots_;
  const Changes& changes_;
  std::multimap<fs::path, std::string> changed_by_name_;
};

/// "pkg/_C.cpython-311-x86_64-linux-gnu.so" provides "pkg._C", wherever its package is.
bool provides(const fs::path& binary, const std::string& module) {
  const std::string name = binary.filename();
  const std::string stem = "/" + (binary.parent_path() / name.substr(0, name.find('.'))).string();
  return binary.extension() == ".so" && stem.ends_with("/" + replace_all(module, ".", "/"));
}

[[noreturn]] void refuse_unbuilt(const fs::path& binary, const OriginRules& rules) {
  throw UsageError(
      fmt::format("No verdict: the workload wants {}, which was built from one revision only, so neither "
                  "side is given it.\n{}. If it is left over, delete it.",
                  binary.string(), build_fix(rules)));
}

}  // namespace

bool OriginRules::is_shared_ignored(fs::path file) const {
  while (file.has_relative_path() && !shared_ignored.contains(file)) file = file.parent_path();
  return file.has_relative_path();
}

void require_own_code(const Origins& origins, const OriginRules& rules, const Sides<Snapshot>& snapshots,
                      const Changes& changes) {
  const OriginCheck check(rules, snapshots, changes);
  std::vector<fs::path> shared_places;
  for (const auto& [name, file] : origins.modules) {
    if (is_shared(name, rules)) {
      shared_places.push_back(file.stem() == "__init__" ? file.parent_path() : file);
    } else {
      check.check_module(name, file);
    }
  }
  for (const fs::path& library : origins.libraries) {
    const std::string name = library.lexically_relative(rules.repository);
    const bool is_exempt =
        is_within_any(library, shared_places) || (is_shared_file(name, rules) && !snapshots.head.has(name));
    if (!is_exempt) check.check_code("compiled code", library);
  }
  for (const fs::path& file : origins.opened) {
    if (!is_within_any(file, shared_places)) check.check_opened(file);
  }
}

std::set<std::string> shared_files_opened(const Origins& origins, const OriginRules& rules) {
  std::set<std::string> files;
  for (const fs::path& file : origins.opened) {
    // A large one is a link into the working tree.
    std::string name =
        file.lexically_relative(is_within(file, rules.snapshot) ? rules.snapshot : rules.repository);
    if (rules.is_shared_ignored(name)) files.insert(std::move(name));
    for (fs::path target = file; target.has_relative_path(); target = target.parent_path()) {
      if (const auto link = rules.ignored_by_target.find(target); link != rules.ignored_by_target.end())
        files.insert(link->second + file.native().substr(target.native().size()));
    }
  }
  std::erase_if(files, [&](const std::string& name) { return is_shared_file(name, rules); });
  return files;
}

void require_built_code(const Sides<Origins>& origins, const Sides<OriginRules>& rules) {
  for (const std::string& module : origins.head.missing_modules) {
    if (!origins.base.missing_modules.contains(module)) continue;
    for (const fs::path binary : rules.head.withheld_binaries) {
      if (provides(binary, module)) refuse_unbuilt(binary, rules.head);
    }
    for (const auto& [binary, in_package] : rules.head.installed) {
      if (provides(in_package, module)) refuse_unbuilt(binary, rules.head);
    }
  }
  for (const std::string& binary : rules.head.withheld_binaries) {
    const auto looked_in_vain = [&](Side side) {
      const fs::path wanted = rules[side].snapshot / binary;
      return std::ranges::find(origins[side].opened, wanted) != origins[side].opened.end() &&
             !entry_exists(wanted);
    };
    if (std::ranges::all_of(both_sides, looked_in_vain)) refuse_unbuilt(binary, rules.head);
  }
}

}  // namespace kernel_gate
