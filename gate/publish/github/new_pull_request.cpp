#include "gate/publish/github/new_pull_request.hpp"

#include <fmt/format.h>

#include "gate/publish/github/proposal.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/named_sources.hpp"
#include "gate/revision/refs.hpp"
#include "gate/revision/remote.hpp"
#include "gate/system/files.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::github {
namespace {

constexpr double patience_seconds = 90;

std::string repository_name(const Git& repository) {
  const Remote remote = describe_remote(repository);
  const auto named = environment_variable("GITHUB_REPOSITORY");
  if (!remote.url && !named)
    throw UsageError(
        "--open-pr: `origin` is not on GitHub. Add that remote, or set GITHUB_REPOSITORY to owner/name.");
  return remote.url ? remote.name : *named;
}

/// A token for github.com must not go to whatever host `origin` names.
std::string api_url(const Git& repository) {
  if (const auto url = environment_variable("GITHUB_API_URL")) return *url;
  if (origin_of(describe_remote(repository).url.value_or("https://github.com")) == "https://github.com")
    return "https://api.github.com";
  throw UsageError(
      "--open-pr: `origin` is not on github.com. For GitHub Enterprise Server, set GITHUB_API_URL to "
      "https://HOST/api/v3.");
}

std::string find_token() {
  for (const char* name : {"GITHUB_TOKEN", "GH_TOKEN"}) {
    if (const auto token = environment_variable(name)) return *token;
  }
  throw UsageError(
      "--open-pr needs a token in GITHUB_TOKEN that may write contents and pull requests, such as `gh auth "
      "token` prints.");
}

template <typename Action>
std::string explaining_refusal(std::string_view fix, const Action& action) {
  try {
    return action();
  } catch (const BackendError& error) {
    if (error.kind != BackendError::Kind::refused) throw;
    throw UsageError(fmt::format("--open-pr: GitHub {}. {}", error.what(), fix));
  }
}

}  // namespace

PullRequestOpener::PullRequestOpener(Git repository, const std::optional<std::string>& base)
    : repository_(std::move(repository)),
      name_(repository_name(repository_)),
      base_(base ? *base : current_branch(repository_).value_or(default_branch(repository_).value_or(""))),
      api_(api_url(repository_), name_, find_token(), patience_seconds) {
  if (base_.empty()) throw UsageError("--open-pr: no branch is checked out. Name one with --pr-base.");
}

std::pair<std::string, std::string> PullRequestOpener::as_blob(const std::string& file,
                                                               const std::string& content) const {
  const Scratch scratch;
  write_file(scratch.path() / "content", content);
  const Git git(repository_.root(), {{"GIT_OBJECT_DIRECTORY", scratch.path()}});
  std::string hash = trim(git.run({"hash-object", "-w", "--path=" + file, scratch.path() / "content"}));
  return {hash, git.run({"cat-file", "blob", hash})};
}

std::string PullRequestOpener::find_base() {
  const std::string fix =
      fmt::format("Check the token, and that {} has the branch `{}`; --pr-base names another.", name_, base_);
  return explaining_refusal(fix, [&] {
    const auto commit = find_branch(api_, base_);
    if (!commit) throw UsageError("--open-pr: GitHub answered 404 (Not Found). " + fix);
    return *commit;
  });
}

void PullRequestOpener::require_as_measured(const Change& change, const std::string& commit) {
  const std::string measured = as_blob(change.file, change.before).first;
  const fs::path file = change.file;
  for (const std::string& name : sources_beside(repository_.root() / file, change.after)) {
    const std::string path = file.parent_path() / name;
    const std::string here = path == file ? measured : trim(repository_.run({"hash-object", "--", path}));
    if (read_remote_file(api_, path, commit).value_or(RemoteFile{}).blob != here)
      throw UsageError(fmt::format(
          "--open-pr: {} differs from the one in `{}` on GitHub. Commit and push it, or pull.", path, base_));
  }
}

std::string PullRequestOpener::open(const Change& change) {
  return explaining_refusal("The token must be allowed to write contents and pull requests.", [&] {
    if (const auto url = find_open_pull_request(api_, name_, change.branch)) return *url;
    const std::string commit = find_base();
    require_as_measured(change, commit);
    return propose(api_, {base_,
                          commit,
                          change.branch,
                          change.title,
                          change.body,
                          {{change.file, as_blob(change.file, change.after).second}}});
  });
}

}  // namespace kernel_gate::github
