#include "gate/publish/github/event.hpp"

#include <fmt/format.h>

#include <sstream>

#include "gate/publish/github/api.hpp"
#include "gate/system/environment.hpp"
#include "gate/system/files.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::github {
namespace {

constexpr std::size_t largest_payload_bytes = std::size_t{32} << 20U;

std::string variable(const char* name) {
  return environment_variable(name).value_or("");
}

std::int64_t leading_number(const std::string& text) {
  return std::strtoll(text.c_str(), nullptr, 10);
}

/// Empty for the zeros that stand for "none", and for anything that git could take for an option.
std::string as_commit(const std::string& text) {
  const bool is_hash = (text.size() == 40 || text.size() == 64) &&
                       text.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash && text.find_first_not_of('0') != std::string::npos ? text : "";
}

std::string after(const std::string& text, std::string_view marker) {
  const auto found = text.rfind(marker);
  return found == std::string::npos ? "" : text.substr(found + marker.size());
}

void take_number(Event& event, std::int64_t number) {
  if (number > 0) event.pull_request = number;
}

void read_pull_request(Event& event, const nlohmann::json& payload) {
  const nlohmann::json& pull = value_at(payload, "/pull_request");
  event.kind = Event::Kind::pull_request;
  take_number(event, leading_number(after(variable("GITHUB_REF"), "refs/pull/")));
  take_number(event, whole_at(payload, "/number"));
  take_number(event, whole_at(pull, "/number"));
  event.branch = text_at(pull, "/head/ref");
  event.base_commit = as_commit(text_at(pull, "/base/sha"));
  event.head_commit = as_commit(text_at(pull, "/head/sha"));
  event.head_repository = text_at(pull, "/head/repo/full_name");
  event.pushed_by = parse_time(text_at(pull, "/updated_at"));
  const std::string action = text_at(payload, "/action");
  if (action == "opened") event.new_labels = label_names(items_at(pull, "/labels"));
  if (action == "labeled") event.new_labels = {text_at(payload, "/label/name")};
}

/// A comment on a pull request that names a whole commit asks for that one, whatever has been pushed since.
void read_comment(Event& event, const nlohmann::json& payload) {
  std::istringstream words(text_at(payload, "/comment/body"));
  for (std::string word; event.head_commit.empty() && words >> word;) event.head_commit = as_commit(word);
  if (event.head_commit.empty()) return;
  event.kind = Event::Kind::pull_request;
  event.commit = event.head_commit;
  event.branch.clear();
  event.pushed_by = parse_time(text_at(payload, "/comment/created_at"));
  take_number(event, whole_at(payload, "/issue/number"));
  try {
    const nlohmann::json pull = Api(event).get(fmt::format("/pulls/{}", event.pull_request.value_or(0)));
    event.branch = text_at(pull, "/head/ref");
    event.base_commit = as_commit(text_at(pull, "/base/sha"));
    event.head_repository = text_at(pull, "/head/repo/full_name");
  } catch (const BackendError&) {
    return;  // The default branch then gives the base.
  }
}

void read_merge_group(Event& event, const nlohmann::json& group) {
  event.kind = Event::Kind::merge_group;
  event.base_commit = as_commit(text_at(group, "/base_sha"));
  // Only the queue's branch names the pull request: gh-readonly-queue/main/pr-12-HASH.
  take_number(event, leading_number(after(text_at(group, "/head_ref"), "/pr-")));
}

void read_push(Event& event, const nlohmann::json& payload) {
  event.kind = Event::Kind::push;
  event.base_commit = as_commit(text_at(payload, "/before"));
  event.is_forced = value_at(payload, "/forced") == true;
  event.is_deletion = value_at(payload, "/deleted") == true;
}

void read_workflow_run(Event& event, const nlohmann::json& run) {
  event.kind = Event::Kind::workflow_run;
  event.run = {whole_at(run, "/id"), whole_at(run, "/run_attempt")};
  event.branch = text_at(run, "/head_branch");
  event.head_commit = as_commit(text_at(run, "/head_sha"));
  event.head_repository = text_at(run, "/head_repository/full_name");
  event.pushed_by = parse_time(text_at(run, "/created_at"));
}

}  // namespace

bool Event::is_from_fork() const {
  return head_repository.empty() || lower_case(head_repository) != lower_case(repository);
}

bool is_under_actions() {
  return variable("GITHUB_ACTIONS") == "true";
}

std::optional<Event> current_event() {
  if (!is_under_actions()) return std::nullopt;
  const nlohmann::json payload =
      parse_json(read_start(variable("GITHUB_EVENT_PATH"), largest_payload_bytes).value_or(""));
  Event event{
      .name = variable("GITHUB_EVENT_NAME"),
      .repository = variable("GITHUB_REPOSITORY"),
      .server_url = variable("GITHUB_SERVER_URL"),
      .api_url = variable("GITHUB_API_URL"),
      .run = {leading_number(variable("GITHUB_RUN_ID")), leading_number(variable("GITHUB_RUN_ATTEMPT"))},
      .commit = as_commit(variable("GITHUB_SHA")),
      .branch = after(variable("GITHUB_REF"), "refs/heads/"),
      .default_branch = text_at(payload, "/repository/default_branch")};
  if (event.name.starts_with("pull_request")) read_pull_request(event, payload);
  if (event.name == "issue_comment" && value_at(payload, "/issue/pull_request").is_object())
    read_comment(event, payload);
  if (event.name == "merge_group") read_merge_group(event, value_at(payload, "/merge_group"));
  if (event.name == "push") read_push(event, payload);
  if (event.name == "workflow_run") read_workflow_run(event, value_at(payload, "/workflow_run"));
  if (!event.server_url.empty() && event.run.id > 0)
    event.run_url = fmt::format("{}/{}/actions/runs/{}", event.server_url, event.repository, event.run.id);
  return event;
}

std::vector<std::string> label_names(const std::vector<nlohmann::json>& labels) {
  std::vector<std::string> names;
  for (const nlohmann::json& label : labels) names.push_back(text_at(label, "/name"));
  return names;
}

}  // namespace kernel_gate::github
