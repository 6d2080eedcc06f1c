#include "gate/system/git.hpp"

#include <fmt/format.h>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {

Git::Git(std::filesystem::path directory, Environment extra_variables)
    : directory_(std::move(directory)), environment_(std::move(extra_variables)) {
  environment_.insert({{"GIT_OPTIONAL_LOCKS", "0"}, {"GIT_TERMINAL_PROMPT", "0"}});
  environment_.merge(inherited_environment());
}

Git Git::enclosing(const std::filesystem::path& directory) {
  const Completed found = Git(directory).attempt({"rev-parse", "--show-toplevel"});
  if (!found.succeeded()) {
    throw UsageError(
        fmt::format("{} is not in a usable git working tree. Run kernel-gate inside the repository "
                    "that holds the workloads. Git said:\n{}",
                    directory.string(), found.log));
  }
  return Git(std::filesystem::canonical(found.output.substr(0, found.output.size() - 1)));
}

Completed Git::attempt_through(Arguments launcher, const Arguments& arguments) const {
  constexpr double limit_seconds = 3600;  // A checkout may download LFS files.
  Command command{.arguments = std::move(launcher), .directory = directory_, .environment = environment_};
  command.arguments.insert(command.arguments.end(), {"git", "-c", "core.fsmonitor=false"});
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return run_to_end(command, limit_seconds);
}

Completed Git::attempt(const Arguments& arguments) const {
  return attempt_through({}, arguments);
}

std::string Git::run(const Arguments& arguments) const {
  return output_of(attempt(arguments), arguments);
}

std::string Git::run_on(const std::filesystem::path& input, const Arguments& arguments) const {
  return output_of(attempt_through({"/bin/sh", "-c", R"(exec "$@" <"$0")", input}, arguments), arguments);
}

std::string Git::output_of(Completed completed, const Arguments& arguments) const {
  if (!completed.succeeded()) {
    throw UsageError(fmt::format("`git {}` failed in {}:\n{}", fmt::join(arguments, " "), directory_.string(),
                                 completed.log));
  }
  return std::move(completed.output);
}

std::optional<std::string> Git::ask(const Arguments& arguments) const {
  if (!find_program("git", environment_)) return std::nullopt;  // A runner needs none.
  Completed completed = attempt(arguments);
  if (!completed.succeeded()) return std::nullopt;
  if (completed.output.ends_with('\n')) completed.output.pop_back();
  return std::move(completed.output);
}

std::vector<std::string> Git::list(const Arguments& arguments) const {
  return split(run(arguments), '\0');
}

std::optional<std::string> Git::find_commit(const std::string& ref) const {
  return ask({"rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"});
}

}  // namespace kernel_gate
