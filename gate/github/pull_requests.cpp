#include "gate/github/pull_requests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/judge/judge.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::github {
namespace {

std::vector<std::string> current_labels(Api& api, const Event& event) {
  if (event.pull_request) return label_names(api.list(fmt::format("/issues/{}/labels", *event.pull_request)));
  if (event.kind != Event::Kind::push || event.commit.empty()) return {};
  for (const JsonText& pull : api.list(fmt::format("/commits/{}/pulls", event.commit))) {
    if (pull["merge_commit_sha"].text() == event.commit) return label_names(pull["labels"].items());
  }
  return {};
}

}  // namespace

std::optional<std::int64_t> find_pull_request(Api& api, const Event& event,
                                              std::optional<std::int64_t> claimed) {
  if (event.head_commit.empty()) return std::nullopt;
  // The event's own list of pull requests is empty for a fork's.
  const std::string owner = event.head_repository.substr(0, event.head_repository.find('/'));
  std::optional<std::int64_t> found;
  for (const JsonText& pull :
       api.list("/pulls?state=open&head=" + percent_encoded(owner + ":" + event.branch))) {
    const std::int64_t number = pull["number"].whole();
    const bool matches = number > 0 && pull["head"]["sha"].text() == event.head_commit &&
                         pull["head"]["repo"]["full_name"].text() == event.head_repository;
    if (matches && (!found || number == claimed)) found = number;
  }
  return found;
}

void apply_label(Api& api, const Event& event, Report& report) {
  Policy& policy = report.policy;
  policy.accepted = false;
  judge(report);
  if (!policy.accept_label || std::ranges::none_of(report.rows, &Row::needs_acceptance)) return;

  std::vector<std::string> labels = event.labels;
  try {
    labels = current_labels(api, event);
  } catch (const BackendError& error) {
    report.backend_problems.push_back(as_problem(error,
                                                 "Labels added since this run first started were not seen",
                                                 "The job needs `pull-requests: read`."));
  }
  policy.accepted = std::ranges::any_of(labels, [&](const std::string& label) {
    return lower_case(label) == lower_case(*policy.accept_label);
  });
  judge(report);
}

}  // namespace kernel_gate::github
