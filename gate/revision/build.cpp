#include "gate/revision/build.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/distributions.hpp"
#include "gate/system/file_copy.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/machine.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t kept_builds = 12;
constexpr const char* done_marker = "built";

bool steers_builds(const std::string& name, const std::string& script) {
  static const std::set<std::string> names{"CC",        "CXX",   "CUDACXX",      "CUDA_HOME",
                                           "CUDA_PATH", "CPATH", "LIBRARY_PATH", "DEBUG"};
  const bool named_in_script =
      script.find("$" + name) != std::string::npos || script.find("${" + name) != std::string::npos;
  return names.contains(name) || name.ends_with("FLAGS") || name.starts_with("CMAKE_") ||
         name.starts_with("USE_") || name.starts_with("TORCH_CUDA_") || named_in_script;
}

std::string describe_toolchain(const Interpreter& interpreter, const BuildRequest& request) {
  std::set<std::string> facts{interpreter.executable, interpreter.version, describe_machine().cpu};
  std::vector<std::string> programs{"cc", "c++", "gcc", "g++", "clang++", "nvcc", "cmake", "ld"};
  for (const auto& [name, value] : request.environment) {
    if (steers_builds(name, request.script)) facts.insert(fmt::format("{}={}", name, value));
    if (name == "CC" || name == "CXX" || name == "CUDACXX") {
      for (std::string& word : split(value, ' ')) programs.push_back(std::move(word));
    }
  }
  for (const std::string& name : programs) {
    if (const auto program = find_program(name, request.environment)) {
      facts.insert(
          run_to_end({.arguments = {*program, "--version"}, .environment = request.environment}, 30).output);
    }
  }
  for (const fs::path& folder : interpreter.site_folders) {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.path().extension() == ".dist-info") facts.insert(entry.path());
    }
  }
  for (const auto& [name, distribution] : list_distributions(request.overlay))
    facts.insert(fmt::format("{} {}", name, distribution.version));
  // Extensions are compiled for the GPU that is attached.
  if (const auto query = find_program("nvidia-smi", request.environment)) {
    facts.insert(run_to_end({.arguments = {*query, "--query-gpu=name", "--format=csv"}}, 10).output);
  }
  return fmt::format("{}", fmt::join(facts, "\n"));
}

// With it first on PATH, even a plain `pip install .` leaves the user's environment alone.
void make_prefix(const Build& build, const Interpreter& interpreter) {
  const Completed made =
      run_to_end({.arguments = {interpreter.executable, "-m", "venv", "--without-pip", build.prefix()},
                  .directory = build.folder},
                 120, Capture::log_only);
  if (!made.succeeded()) {
    throw UsageError(
        fmt::format("`build:` needs Python's venv module, which failed for {}. Install python3-venv.\n{}",
                    interpreter.executable.string(), made.log));
  }
  std::string links;
  for (const fs::path& folder : interpreter.site_folders) {
    links += fmt::format("import site; site.addsitedir({})\n", nlohmann::json(folder.string()).dump());
  }
  write_file(build.site_folder(interpreter) / "zz_user_environment.pth", links);
  for (const char* name : {"bin/pip", "bin/pip3"}) {
    write_file(build.prefix() / name, "#!/bin/sh\nexec \"$(dirname \"$0\")/python\" -m pip \"$@\"\n");
    fs::permissions(build.prefix() / name, fs::perms::owner_all);
  }
}

// For builds that take their version from git. Others do not need it, so a failure here is no error.
void add_git_history(const Git& repository, const Build& build, const std::string& commit) {
  const fs::path clone = build.folder / "clone";
  if (!repository.ask({"clone", "--quiet", "--shared", "--no-checkout",
                       "--config=remote.origin.pushurl=/dev/null", ".", clone}))
    return;
  fs::rename(clone / ".git", build.tree() / ".git");
  std::ignore = Git(build.tree()).ask({"reset", "--quiet", commit});
}

void copy_files(const fs::path& from, const fs::path& to) {
  for (const std::string& file : list_files(from)) {
    // A file that the build left alone can then be kept for the next run.
    if (!are_alike(from / file, to / file)) copy_entry(from / file, to / file);
  }
}

/// With namespaces, the command works on a copy in the sandbox's memory, which replaces the build's folder
/// afterwards.
Completed run_confined(Command command, Build& build, const BuildRequest& request) {
  SandboxView view = *request.view;
  view.writable = build.folder;
  const auto sandbox = std::make_shared<Sandbox>(std::move(view), request.limits);
  if (sandbox->has_namespaces()) copy_files(build.folder, sandbox->writable_from_outside());
  command.sandbox = sandbox;
  command.environment = sandbox->environment_from(command.environment, sandbox->temporary_folder());
  Completed completed = run_to_end(command, request.limit_seconds, Capture::log_only);
  build.failure =
      sandbox->take_breach(!completed.succeeded() && completed.log.find("No space left") != std::string::npos)
          .value_or("");
  const bool has_built = completed.succeeded() && build.failure.empty();
  if (has_built && sandbox->has_namespaces()) {
    remove_tree(build.folder);
    copy_files(sandbox->writable_from_outside(), build.folder);
  }
  remove_tree(build.folder / done_marker);  // It could be a link, which the gate would write through.
  if (has_built && !fs::is_directory(fs::symlink_status(build.tree())))
    build.failure = "The build command replaced its own folder";
  return completed;
}

void run_build(Build& build, const Git& repository, const Snapshot& snapshot, const Interpreter& interpreter,
               const BuildRequest& request) {
  remove_tree(build.folder);
  fs::create_directories(build.tree());
  for (const std::string& file : snapshot.files) copy_entry(snapshot.root / file, build.tree() / file);
  if (!request.view) add_git_history(repository, build, request.commit);
  make_prefix(build, interpreter);

  Environment environment = request.environment;
  prepend_path(environment, "PATH", interpreter.executable.parent_path());
  activate_prefix(environment, build.prefix());
  for (const fs::path& folder : request.overlay) prepend_path(environment, "PYTHONPATH", folder);
  const Command command{.arguments = {"/bin/sh", "-ec", request.script},
                        .directory = build.tree(),
                        .environment = environment,
                        .write_guard = request.write_guard};
  const Completed completed = request.view ? run_confined(command, build, request)
                                           : run_to_end(command, request.limit_seconds, Capture::log_only);
  if (completed.succeeded() && build.failure.empty()) {
    write_file(build.folder / done_marker, "");
    return;
  }
  if (build.failure.empty())
    build.failure = completed.status ? "The build command " + completed.status->describe()
                                     : fmt::format("The build command ran past build_timeout ({})",
                                                   format_time(request.limit_seconds));
  build.log = replace_all(completed.log, build.tree().string() + "/", "");
  remove_tree(build.folder);
}

void evict_old_builds(const fs::path& builds) {
  std::vector<std::pair<fs::file_time_type, fs::path>> by_last_use;
  for (const auto& entry : fs::directory_iterator(builds)) {
    std::error_code unfinished;  // Gives the oldest time.
    if (entry.is_directory())
      by_last_use.emplace_back(fs::last_write_time(entry.path() / done_marker, unfinished), entry.path());
  }
  std::ranges::sort(by_last_use, std::greater());
  for (std::size_t index = 0; index < by_last_use.size(); ++index) {
    const auto& [last_use, folder] = by_last_use[index];
    if (index < kept_builds && last_use != fs::file_time_type::min()) continue;
    if (const Descriptor unused = try_lock(folder.string() + ".use", LockKind::exclusive))
      remove_tree(folder);
  }
}

}  // namespace

fs::path Build::site_folder(const Interpreter& interpreter) const {
  const std::string& version = interpreter.version;
  return prefix() / "lib" / ("python" + version.substr(0, version.rfind('.'))) / "site-packages";
}

Build build_snapshot(const Git& repository, const Snapshot& snapshot, const Interpreter& interpreter,
                     const BuildRequest& request) {
  const fs::path builds = request.cache / "builds";
  fs::create_directories(builds);
  Build build{.folder = builds / hash_text(fmt::format("{}\n{}\n{}", hash_tree(snapshot.root),
                                                       hash_text(request.script),
                                                       describe_toolchain(interpreter, request)))};
  build.lock = wait_for_lock(build.folder.string() + ".use", LockKind::shared);
  {
    const Descriptor building = wait_for_lock(build.folder.string() + ".build", LockKind::exclusive);
    build.from_cache = entry_exists(build.folder / done_marker);
    if (!build.from_cache) run_build(build, repository, snapshot, interpreter, request);
  }
  if (!build.failure.empty()) return build;

  fs::last_write_time(build.folder / done_marker, fs::file_time_type::clock::now());
  evict_old_builds(builds);
  // Or a link in the snapshot, which the build has made a folder, would be written through.
  if (request.view) remove_tree(snapshot.root);
  for (const std::string& file : snapshot.files) {
    if (fs::is_symlink(snapshot.root / file)) fs::remove(snapshot.root / file);
  }
  copy_files(build.tree(), snapshot.root);
  return build;
}

void activate_prefix(Environment& environment, const fs::path& prefix) {
  environment["KERNEL_GATE_PREFIX"] = prefix;
  environment["VIRTUAL_ENV"] = prefix;
  prepend_path(environment, "PATH", prefix / "bin");
  prepend_path(environment, "LD_LIBRARY_PATH", prefix / "lib");
}

}  // namespace kernel_gate
