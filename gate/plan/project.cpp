#include "gate/plan/project.hpp"

#include <algorithm>

#include "gate/plan/config_files.hpp"
#include "gate/plan/runner_choice.hpp"
#include "gate/revision/interpreter.hpp"
#include "gate/revision/named_sources.hpp"

namespace kernel_gate {
namespace {

bool is_ignored(const fs::path& file, const Git& repository) {
  return repository.attempt({"check-ignore", "--quiet", "--", file}).succeeded();
}

/// The staged repository has no environment and no runners of its own.
void pin_setup(Request& request) {
  const fs::path here =
      Git(request.directory).ask({"rev-parse", "--show-toplevel"}).value_or(request.directory);
  if (!request.runners.empty()) {
    std::ranges::transform(choose_runners(request, load_head_config(Git(here), request, std::nullopt)),
                           request.runners.begin(), spell_out);
    return;
  }
  const Config config = request.config_file ? load_head_config(Git(here), request, std::nullopt) : Config{};
  Located python = choose_python(Side::head, config, request.flags, here);
  python.value = inspect_interpreter(python, here).executable;
  request.flags.python = python;
}

Git stage(const fs::path& folder, const auto& names, const fs::path& root) {
  for (const std::string& name : names) copy_entry(fs::canonical(folder / name), root / name);
  Git repository(root, {{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"}});
  repository.run({"init", "--quiet"});
  repository.run({"add", "--all", "--force"});
  repository.run(
      {"-c", "user.name=kernel-gate", "-c", "user.email=", "commit", "--quiet", "--message=reference"});
  return repository;
}

}  // namespace

std::optional<Git> repository_of(const fs::path& file) {
  // A folder of tracked files can pass for a repository, whose configuration could run programs.
  const auto root =
      Git(file.parent_path()).ask({"-c", "safe.bareRepository=explicit", "rev-parse", "--show-toplevel"});
  std::error_code error;
  if (!root || is_within(fs::canonical(environment_variable("HOME").value_or(""), error), *root))
    return std::nullopt;
  const Git repository(*root);
  return repository.find_commit("HEAD") && !is_ignored(file, repository) ? std::optional(repository)
                                                                         : std::nullopt;
}

Project::Project(Request request, const fs::path& workload, Staging staging)
    : request_(std::move(request)), repository_(scratch_.path() / "staged") {
  if (request_.config_file) request_.config_file = request_.directory / *request_.config_file;
  const fs::path folder = workload.parent_path();
  const std::optional<Git> own = staging == Staging::if_outside ? repository_of(workload) : std::nullopt;
  is_staged_ = !own;
  if (own) {
    repository_ = *own;
  } else {
    pin_setup(request_);
    repository_ = staging == Staging::whole_folder
                      ? stage(folder, list_files(folder), repository_.root())
                      : stage(folder, sources_beside(workload), repository_.root());
  }
  request_.directory = repository_.root();
  request_.flags.workloads = {
      {.path = {workload.lexically_relative(own ? own->root() : folder), "the workload"}}};
}

bool Project::has(const fs::path& file) const {
  return is_within(file, repository_.root()) && (is_staged_ || !is_ignored(file, repository_));
}

}  // namespace kernel_gate
