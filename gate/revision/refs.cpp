#include "gate/revision/refs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

std::vector<std::string> default_branch_names(const Git& repository) {
  std::vector<std::string> names{"main", "master", "trunk", "develop"};
  constexpr std::string_view remote = "refs/remotes/origin/";
  if (const auto target = repository.ask({"symbolic-ref", "--quiet", std::string(remote) + "HEAD"})) {
    if (target->starts_with(remote)) names.insert(names.begin(), target->substr(remote.size()));
  }
  if (const auto configured = repository.ask({"config", "init.defaultBranch"})) names.push_back(*configured);
  const auto branches =
      split(repository.run({"for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"}), '\n');
  if (branches.size() == 1 && repository.run({"remote"}).empty()) names.push_back(branches.front());
  return names;
}

/// The default branch's tips. On that branch itself the remote's alone counts, so unpushed commits are gated.
std::vector<std::string> default_branch_tips(const Git& repository, const std::string& head) {
  const auto name = default_branch(repository);
  if (!name) return {};
  std::vector<std::string> tips;
  if (auto remote = repository.find_commit("refs/remotes/origin/" + *name))
    tips.push_back(std::move(*remote));
  auto local = repository.find_commit("refs/heads/" + *name);
  const bool is_head = local == head && current_branch(repository) == name;
  if (local && (tips.empty() || !is_head)) tips.push_back(std::move(*local));
  return tips;
}

}  // namespace

std::string resolve_ref(const Git& repository, const Located& ref) {
  if (auto commit = repository.find_commit(ref.value)) return std::move(*commit);
  std::string fix = "Check the spelling, or fetch it with `git fetch origin`.";
  if (repository.find_commit("origin/" + ref.value)) {
    fix = fmt::format("Did you mean 'origin/{}'?", ref.value);
  } else if (is_shallow(repository)) {
    fix = "This clone is shallow: fetch its history with `git fetch --unshallow`.";
  }
  throw UsageError(
      fmt::format("{}: '{}' is not a commit, branch or tag here. {}", ref.where, ref.value, fix));
}

std::string current_commit(const Git& repository) {
  if (auto commit = repository.find_commit("HEAD")) return std::move(*commit);
  throw UsageError(
      "This repository has no commit to compare with. Commit the code as it is, then change it.");
}

std::optional<std::string> current_branch(const Git& repository) {
  return repository.ask({"symbolic-ref", "--quiet", "--short", "HEAD"});
}

std::optional<std::string> default_branch(const Git& repository) {
  for (const std::string& name : default_branch_names(repository)) {
    if (repository.find_commit("refs/remotes/origin/" + name) || repository.find_commit("refs/heads/" + name))
      return name;
  }
  return std::nullopt;
}

bool is_on_default_branch(const Git& repository, const std::string& commit) {
  return std::ranges::any_of(default_branch_tips(repository, ""), [&](const std::string& tip) {
    return repository.ask({"merge-base", "--is-ancestor", commit, tip}).has_value();
  });
}

std::string choose_base(const Git& repository, const std::optional<Located>& named, const std::string& head) {
  if (named) return resolve_ref(repository, *named);
  const std::vector<std::string> tips = default_branch_tips(repository, head);
  if (tips.empty()) {
    throw UsageError(
        "Found no default branch (origin/HEAD, main or master) to compare with. Pass --base REF.");
  }
  Git::Arguments arguments{"merge-base", head};
  arguments.insert(arguments.end(), tips.begin(), tips.end());
  if (auto base = repository.ask(arguments)) return std::move(*base);
  throw UsageError(fmt::format("Head shares no history with the default branch. Pass --base REF{}.",
                               is_shallow(repository) ? ", or run `git fetch --unshallow`" : ""));
}

bool is_shallow(const Git& repository) {
  return repository.ask({"rev-parse", "--is-shallow-repository"}) == "true";
}

bool is_dirty(const Git& repository) {
  return !repository.run({"status", "--porcelain", "--untracked-files=normal"}).empty();
}

}  // namespace kernel_gate
