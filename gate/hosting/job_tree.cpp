#include "gate/hosting/job_tree.hpp"

#include <fmt/format.h>

#include "gate/config/config_reader.hpp"
#include "gate/config/yaml.hpp"
#include "gate/hosting/github_account.hpp"
#include "gate/plan/config_files.hpp"
#include "gate/publish/base64.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/files.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::hosting {
namespace {

constexpr std::uintmax_t largest_tree_bytes = std::uintmax_t{1} << 30U;

void require_small(const fs::path& folder) {
  constexpr std::uintmax_t bytes_an_entry = 4096;
  std::uintmax_t bytes = 0;
  std::error_code changed;
  for (fs::recursive_directory_iterator entry(folder, changed), end; entry != end; entry.increment(changed)) {
    const std::uintmax_t size = entry->is_symlink(changed) ? 0 : entry->file_size(changed);
    bytes += bytes_an_entry + (changed ? 0 : size);
    if (bytes > largest_tree_bytes)
      throw UsageError(
          "The repository and git's copy of it take more than 1 GiB. Upload the workload as one file.");
  }
}

class TreeMaker {
 public:
  TreeMaker(const fs::path& folder, const RunStep& run)
      : folder_(folder), root_(folder / "workload"), run_(run) {
    fs::create_directories(root_);
  }

  [[nodiscard]] const fs::path& root() const { return root_; }

  void fetch(const std::string& url, const std::string& commit, const std::string& token) const {
    start_repository();
    // Only git's own environment has the token, and only for this step.
    git({"fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", url, commit},
        {{"GIT_CONFIG_COUNT", "1"},
         {"GIT_CONFIG_KEY_0", fmt::format("http.{}.extraHeader", url)},
         {"GIT_CONFIG_VALUE_0", "Authorization: Basic " + to_base64("x-access-token:" + token)}});
    git({"read-tree", "--reset", "-u", commit});
    require_small(folder_);
    remove_tree(root_ / ".git");
  }

  void disarm() const {
    for (const std::string& link : list_links(root_)) {
      if (leads_out(root_ / link)) fs::remove(root_ / link);
    }
    const nlohmann::json config = safe_config();
    std::vector<fs::path> unsafe;
    for (const char* name :
         {".venv", "venv", ".python-version", ".tool-versions", ".gitmodules", ".lfsconfig"})
      unsafe.push_back(root_ / name);
    for (const auto* name : config_file_names) unsafe.push_back(root_ / name);
    for (const auto& entry : fs::directory_iterator(root_)) {
      if (entry_exists(entry.path() / "pyvenv.cfg")) unsafe.push_back(entry.path());
    }
    // With it, git would take the folder for a repository, and obey a `config` there.
    for (const fs::path file : list_files(root_)) {
      const fs::path folder = root_ / file.parent_path();
      if (file.filename() == "HEAD" && (entry_exists(folder / "refs") || entry_exists(folder / "commondir")))
        unsafe.push_back(root_ / file);
    }
    for (const fs::path& path : unsafe) fs::remove_all(path);
    write_file(root_ / config_file_names.front(), dump_json(config));
  }

  void commit() const {
    start_repository();
    git({"add", "--all", "--force"});
    git({"-c", "user.name=kernel-gate", "-c", "user.email=kernel-gate@localhost", "commit", "--quiet",
         "--message=The workload"});
  }

 private:
  /// Also by its text, since copies of the tree lie elsewhere.
  [[nodiscard]] bool leads_out(const fs::path& link) const {
    std::error_code is_dangling;
    const fs::path target = fs::canonical(link, is_dangling);
    return is_dangling || !is_within(target, root_) ||
           !is_within((link.parent_path() / fs::read_symlink(link)).lexically_normal(), root_);
  }

  /// Of the repository's own configuration, only what takes effect in the sandbox.
  [[nodiscard]] nlohmann::json safe_config() const {
    nlohmann::json safe = nlohmann::json::object();
    if (const auto name = find_config_file(root_)) {
      const Config own = parse_config(read_input_file(root_ / *name, largest_config_bytes), *name);
      if (own.build) safe["build"] = *own.build;
      if (!own.python_path.empty()) safe["python_path"] = own.python_path;
    }
    return safe;
  }

  void start_repository() const {
    git({"init", "--quiet", "--template=", "--initial-branch=main"});
    // A pull request must hold the very bytes that were measured.
    write_file(root_ / ".git/info/attributes", "* -text -eol -filter -ident -working-tree-encoding\n");
  }

  void git(std::vector<std::string> arguments, Environment variables = {}) const {
    arguments.insert(arguments.begin(), "git");
    variables.merge(environment_of_job(folder_));
    run_({.arguments = arguments, .directory = root_, .environment = variables},
         [&] { require_small(folder_); });
  }

  fs::path folder_;
  fs::path root_;
  const RunStep& run_;
};

}  // namespace

Environment environment_of_job(const fs::path& folder) {
  Environment environment = environment_for_user_code();
  std::erase_if(environment, [](const auto& variable) {
    const std::string& name = variable.first;
    return name.starts_with("KERNEL_GATE_") || name.starts_with("PG") || name.starts_with("GITHUB_");
  });
  // These programs start among the team's files, which an empty or relative entry would have them load.
  for (auto& [name, value] : environment) {
    if (!name.ends_with("PATH")) continue;
    std::vector<std::string> entries = split(value, ':');
    std::erase_if(entries, [](const std::string& entry) { return !entry.starts_with('/'); });
    value = fmt::format("{}", fmt::join(entries, ":"));
  }
  for (const auto& [name, value] : Environment{{"KERNEL_GATE_CACHE", folder / "cache"},
                                               {"XDG_STATE_HOME", folder / "state"},
                                               {"GIT_CONFIG_GLOBAL", "/dev/null"},
                                               {"GIT_CONFIG_NOSYSTEM", "1"},
                                               {"GIT_TERMINAL_PROMPT", "0"}})
    environment[name] = value;
  return environment;
}

fs::path lay_out_job(const Host& host, const store::Workload& workload, const std::string& commit,
                     const fs::path& folder, const RunStep& run) {
  const TreeMaker maker(folder, run);
  if (workload.repository) {
    if (!host.store.find_credential(workload.linker))
      throw UsageError(
          "Whoever linked this workload is no longer connected to GitHub. Press Update on its page to use "
          "your own connection.");
    maker.fetch(fmt::format("{}/{}.git", host.github_url, *workload.repository), commit,
                github_token_of(host, workload.linker));
  } else {
    write_file(maker.root() / workload.path, host.store.read_file(workload).value_or(""));
  }
  maker.disarm();
  maker.commit();
  return maker.root();
}

}  // namespace kernel_gate::hosting
