#include "gate/publish/github/job.hpp"

#include <fmt/format.h>

#include "gate/plan/config_files.hpp"
#include "gate/plan/saved_policy.hpp"
#include "gate/publish/github/base_commit.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/refs.hpp"
#include "gate/system/hash.hpp"

namespace kernel_gate::github {
namespace {

void refuse_unsafe_event(const Event& event) {
  if (!event.is_privileged() || !event.is_from_fork()) return;
  throw UsageError(fmt::format(
      "Refusing to run a fork's code under `{}`, where it would get this repository's secrets "
      "and a write token. Run the gate under `pull_request`, and post its result from `workflow_run` with "
      "`kernel-gate comment`.",
      event.name));
}

bool gates_a_change(const Event& event) {
  return event.kind == Event::Kind::pull_request || event.kind == Event::Kind::merge_group;
}

/// A change is compared with its own base, unless that base leaves the policy open or cannot be had.
std::string base_of_event(const Git& repository, const Event& event, const std::string& head,
                          const Request& request, std::vector<std::string>& warnings) {
  const std::optional<Located>& named = request.flags.refs.base;
  if (!named) {
    const bool is_manual = !gates_a_change(event) && event.kind != Event::Kind::push;
    const auto configured =
        is_manual ? load_head_config(repository, request, std::nullopt).refs.base : std::nullopt;
    return configured ? fetch_named_base(repository, event, *configured)
                      : fetch_event_base(repository, event, head);
  }
  std::string asked = fetch_named_base(repository, event, *named);
  if (!gates_a_change(event)) return asked;
  std::string own;
  try {
    own = fetch_event_base(repository, event, head);
  } catch (const UsageError&) {
    return asked;
  }
  if (own == asked || !load_base_policy(repository, request, own).config) return asked;
  warnings.push_back(fmt::format(
      "The step asks for base `{}`, but a pull request is compared with its own base.", named->value));
  return own;
}

}  // namespace

std::vector<std::string> adapt_request(Request& request, const Event& event) {
  refuse_unsafe_event(event);
  const Git repository = Git::enclosing(request.directory);
  const auto& named_head = request.flags.refs.head;
  const std::string head = named_head ? resolve_ref(repository, *named_head) : current_commit(repository);
  if (event.name == "pull_request_target" && head == event.commit) {
    throw UsageError(
        "Under `pull_request_target`, the checkout is not the pull request's code. Use `pull_request`.");
  }
  if (event.name == "issue_comment" && gates_a_change(event) && head != event.head_commit) {
    throw UsageError(
        fmt::format("The comment asks for commit {}, and the checkout is {}. Check out the comment's commit.",
                    event.head_commit.substr(0, 7), head.substr(0, 7)));
  }
  std::vector<std::string> warnings;
  const bool names_packages = !request.packages.base.empty() || !request.packages.head.empty();
  if (names_packages && !request.flags.refs.base && event.kind == Event::Kind::other) return warnings;
  request.flags.refs.base = {base_of_event(repository, event, head, request, warnings), "the event"};
  request.enforce_base = true;
  return warnings;
}

void adopt_result(Record& record, const Request& request, const Event& event) {
  Measurements& run = record.measurements;
  const std::string& measured = run.revisions.head.commit;
  if (measured != event.commit && measured != event.head_commit) {
    run.warn(fmt::format(
        "This result is for commit `{}`, and this job is for `{}`. Check that it is the right file.",
        measured.substr(0, 7), event.commit.substr(0, 7)));
  }
  try {
    const Git repository = Git::enclosing(request.directory);
    const std::string base = fetch_event_base(repository, event, current_commit(repository));
    const std::string& compared = run.revisions.base.commit;
    if (gates_a_change(event) && !is_in_history(repository, event, compared, base)) {
      run.warn(fmt::format(
          "This result's base `{}` is not on the branch that the change goes into. Measure against `{}`.",
          compared.substr(0, 7), base.substr(0, 7)));
      record.policy.enforced = false;
    }
    if (!record.policy.enforced) hold_result_to_base(record, repository, request, base);
  } catch (const UsageError&) {
    if (record.policy.enforced) return;
    run.warn(
        "Base's configuration could not be read, so the result's own thresholds hold. Check the repository "
        "out before this step.");
  }
}

void identify(Report& report, const Event& event, const std::string& leg, const std::string& selection) {
  if (!event.repository.empty()) report.repository = event.repository;
  if (!event.repository.empty() && !event.server_url.empty())
    report.repository_url = event.server_url + "/" + event.repository;
  if (!event.branch.empty()) report.branch = event.branch;
  if (!event.default_branch.empty()) report.default_branch = event.default_branch;
  report.pull_request = event.pull_request;

  const nlohmann::json matrix = parse_json(leg);
  std::vector<std::string> title;
  if (matrix.is_object()) {
    for (const nlohmann::json& value : matrix)
      title.push_back(value.is_string() ? text_at(value) : value.dump());
  } else if (!leg.empty() && leg != "null") {
    title.push_back(leg);
  }
  const std::string job = environment_variable("GITHUB_JOB").value_or("");
  const std::string workflow = environment_variable("GITHUB_WORKFLOW").value_or("");
  const std::string key = hash_text(fmt::format("{}\n{}\n{}\n{}", workflow, job, leg, selection));
  if (!job.empty() && job != "kernel-gate") title.insert(title.begin(), job);
  report.job = {key, fmt::format("{}", fmt::join(title, ", "))};
}

}  // namespace kernel_gate::github
