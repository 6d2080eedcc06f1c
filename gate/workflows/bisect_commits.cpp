#include "gate/workflows/bisect_commits.hpp"

#include <fmt/format.h>

#include "gate/plan/config_files.hpp"
#include "gate/plan/runner_choice.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/installer.hpp"
#include "gate/revision/refs.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {

std::vector<Commit> list_commits(const Git& repository, const Sides<std::optional<Located>>& refs) {
  const Sides<std::string> ends{resolve_ref(repository, refs.base.value()),
                                resolve_ref(repository, refs.head.value())};
  if (ends.base == ends.head)
    throw UsageError("GOOD and BAD are the same commit. Name an earlier, fast one as GOOD.");
  if (!repository.ask({"merge-base", "--is-ancestor", ends.base, ends.head})) {
    throw UsageError(
        fmt::format("GOOD ({}) is not an ancestor of BAD ({}). {}", refs.base->value, refs.head->value,
                    is_shallow(repository) ? "This clone is shallow: run `git fetch --unshallow`."
                                           : "Name the earlier, fast commit first."));
  }
  std::vector<Commit> commits;
  for (const std::string& range : {ends.base + "^!", ends.base + ".." + ends.head}) {
    for (const std::string& record : repository.list({"log", "-z", "--first-parent", "--reverse",
                                                      "--no-show-signature", "--format=%H %s", range, "--"}))
      commits.push_back({record.substr(0, record.find(' ')), trim(record.substr(record.find(' ')))});
  }
  return commits;
}

std::vector<Commit> list_releases(const std::string& package, const Git& repository, const Request& request) {
  const auto named = read_requirement(package);
  if (!named || named->name != named->text)
    throw UsageError(
        fmt::format("--package: '{}' is not a package's name. Give the versions as GOOD and BAD.", package));
  Sides<std::string> ends;
  for (const Side side : both_sides) {
    const Located& version = request.flags.refs[side].value();
    ends[side] = version.value;
    if (version.value.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz.+!-") != std::string::npos)
      throw UsageError(
          fmt::format("{}: '{}' is not a version. Write it as in 2.5.1.", version.where, version.value));
  }
  const Config config = load_head_config(repository, request, std::nullopt);
  const Scratch scratch;
  std::vector<Commit> releases;
  try {
    constexpr double limit_seconds = 600;
    Installer installer(
        inspect_interpreter(choose_own_python(request, config, repository.root()), repository.root()),
        scratch.path(), cache_directory().value_or(scratch.path()), false, limit_seconds);
    for (const std::string& version : installer.releases(package, ends.base, ends.head))
      releases.push_back({version});
  } catch (const InstallError& error) {
    throw UsageError(fmt::format("--package: {}.", error.what()));
  }
  if (releases.size() < 2) throw UsageError("GOOD and BAD are the same release. Name a fast one as GOOD.");
  return releases;
}

void describe_merge(Commit& commit, const Git& repository) {
  commit.merged = repository.find_commit(commit.hash + "^2").value_or("");
  if (!commit.merged.empty())
    commit.branch_point = repository.ask({"merge-base", commit.hash + "^1", commit.merged}).value_or("");
}

}  // namespace kernel_gate
