#include "gate/hosting/workloads.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/audit/scan.hpp"
#include "gate/config/runtimes.hpp"
#include "gate/config/scalars.hpp"
#include "gate/hosting/github_account.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/publish/github/proposal.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"
#include "gate/worker/launcher.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate::hosting {
namespace {

using Json = nlohmann::json;

constexpr std::size_t largest_scanned_bytes = 1'000'000;  // What GitHub gives of a file.

void require_workload_name(const std::string& path) {
  constexpr std::size_t longest_name = 200;
  if (usual_runtime_of(path) == nullptr)
    throw UsageError(fmt::format(
        "'{}' is no workload. Choose Python, C++ or CUDA source, or a model as .onnx, .pt or .pt2.",
        shortened(printable_line(path), longest_name)));
  if (fs::path(path).filename().string().size() > longest_name || printable_line(path) != path ||
      path.find_first_of("*?[\\") != std::string::npos)
    throw UsageError(
        "A file's name must be one line of up to 200 bytes, without *, ?, [ or a backslash. Rename it.");
}

/// As JSON. Python only parses the file, in a process of its own.
std::string scan(const Host& host, const std::string& path, std::size_t size, std::string_view content) {
  constexpr std::size_t most_findings = 100;
  Json findings = Json::array();
  if (!is_source_file(path)) return dump_json(findings);
  if (size > largest_scanned_bytes)
    throw UsageError(fmt::format("{} is larger than 1 MB, which is the limit for source code.", path));
  const Scratch scratch;
  unpack_shim(scratch.path());
  const fs::path file = scratch.path() / "scanned" / fs::path(path).filename();
  write_file(file, content);
  for (const audit::ScanFinding& finding : audit::scan_file(file, host.python, scratch.path() / "shim")) {
    if (findings.size() == most_findings) break;
    findings.push_back({{"line", finding.line},
                        {"name", shortened(finding.name, 200)},
                        {"reason", finding.reason},
                        {"source", finding.source}});
  }
  return dump_json(findings);
}

std::string choose_branch(github::Api& api, const Link& link) {
  const auto repository = api.find("");
  if (!repository)
    throw UsageError(fmt::format("GitHub shows you no repository {}. Check its name.", link.repository));
  std::string branch = link.branch.value_or(text_at(*repository, "/default_branch"));
  if (mentions(branch, "..") || branch.starts_with('.')) throw UsageError("That is no name of a branch.");
  return branch;
}

std::string head_of(github::Api& api, const std::string& branch) {
  const std::string commit = github::find_branch(api, branch).value_or("");
  if (commit.size() < 40 || commit.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw UsageError(fmt::format("The repository has no branch `{}`.", branch));
  return commit;
}

/// Sets the commit and the findings.
void read_latest(const Host& host, store::Workload& workload) {
  github::Api api = github_api(host, workload.linker, workload.repository.value());
  workload.commit = head_of(api, workload.branch);
  const auto file = github::read_remote_file(api, workload.path, workload.commit);
  if (!file)
    throw UsageError(fmt::format("The branch `{}` has no file `{}`.", workload.branch, workload.path));
  workload.findings = scan(host, workload.path, static_cast<std::size_t>(file->size), file->bytes);
}

std::string webhook_secret(const Vault& vault, const std::string& workload) {
  return vault.secret_for("webhook " + workload);
}

/// Only a repository's admins may. Without one, the workload's page says so, and offers to update it.
void add_webhook(const Host& host, const store::Workload& workload, const std::string& own_url) {
  const Json settings{{"url", fmt::format("{}/api/v1/workloads/{}/webhook", own_url, workload.id)},
                      {"content_type", "json"},
                      {"secret", webhook_secret(host.vault.value(), workload.id)}};
  std::int64_t id = 0;
  try {
    github::Api api = github_api(host, workload.linker, workload.repository.value());
    id = workload.webhook != 0 && api.find(fmt::format("/hooks/{}", workload.webhook)) ? workload.webhook : 0;
    // The server's address or its key may have changed.
    id = whole_at(api.write(id == 0 ? "POST" : "PATCH", id == 0 ? "/hooks" : fmt::format("/hooks/{}", id),
                            {{"events", Json::array({"push"})}, {"config", settings}}),
                  "/id");
  } catch (const BackendError&) {
    return;
  }
  host.store.change_workload(workload.id, [&](store::Workload& stored) { stored.webhook = id; });
}

}  // namespace

store::Workload upload_workload(const Host& host, store::Id team, const std::string& name,
                                std::string_view content) {
  host.require_jobs();
  // Some clients send the whole path.
  const std::string file = name.substr(name.find_last_of("/\\") + 1);
  require_workload_name(file);
  if (content.empty()) throw UsageError(fmt::format("{} is empty. Choose another file.", file));
  store::Workload workload{
      {current_time()}, new_id(), team, file, std::ssize(content), scan(host, file, content.size(), content)};
  host.store.add_workload(workload, content);
  return workload;
}

Listing list_remote_files(const Host& host, store::Id viewer, const Link& link) {
  github::Api api = github_api(host, viewer, link.repository);
  Listing listing{choose_branch(api, link)};
  const Json tree = api.get(fmt::format("/git/trees/{}?recursive=1", head_of(api, listing.branch)));
  for (const Json& entry : items_at(tree, "/tree")) {
    const std::string path = text_at(entry, "/path");
    if (text_at(entry, "/type") == "blob" && usual_runtime_of(path) != nullptr &&
        mentions(lower_case(path), lower_case(link.path)))
      listing.paths.push_back(path);
  }
  std::ranges::stable_partition(listing.paths, [](const std::string& path) {
    return mentions(path, "bench") || mentions(path, "workload");
  });
  return listing;
}

store::Workload link_workload(const Host& host, const store::Token& linker, const Link& link,
                              const std::string& own_url) {
  host.require_jobs();
  store::Workload workload{{current_time()}, new_id(), linker.team};
  workload.path = read_repository_path(
      {.kind = Node::Kind::scalar, .where = "The request", .key = "path", .text = link.path});
  require_workload_name(workload.path);
  github::Api api = github_api(host, linker.id, link.repository);
  workload.repository = link.repository;
  workload.branch = choose_branch(api, link);
  workload.linker = linker.id;
  read_latest(host, workload);
  host.store.add_workload(workload, "");
  add_webhook(host, workload, own_url);
  return workload;
}

void follow_branch(const Host& host, const store::Workload& workload) {
  // Of two pushes in quick succession, the slower reading must not undo the other.
  constexpr int most_readings = 3;
  store::Workload known = workload;
  bool is_overtaken = true;
  for (int readings = 0; is_overtaken && readings < most_readings; ++readings) {
    store::Workload latest = known;
    std::string problem;
    try {
      read_latest(host, latest);
    } catch (const UsageError& error) {
      problem = error.what();
    } catch (const BackendError& error) {
      problem = fmt::format("GitHub {}.", error.what());
    }
    is_overtaken = false;
    host.store.change_workload(workload.id, [&](store::Workload& stored) {
      is_overtaken = stored.commit != std::exchange(known.commit, stored.commit);
      if (is_overtaken) return;
      stored.problem = problem;
      if (!problem.empty()) return;
      stored.commit = latest.commit;
      stored.findings = latest.findings;
      stored.linker = latest.linker;
    });
  }
}

void relink_workload(const Host& host, store::Workload workload, store::Id linker,
                     const std::string& own_url) {
  if (!workload.repository)
    throw UsageError("An upload has no branch. Upload its new version as another workload.");
  github_token_of(host, linker);  // Throws if there is none, which is no problem of the workload's.
  workload.linker = linker;
  follow_branch(host, workload);
  add_webhook(host, workload, own_url);
}

bool is_signed(const Host& host, const std::string& workload, std::string_view body,
               const std::string& signature) {
  return host.vault &&
         is_same_secret(signature, "sha256=" + signature_of(body, webhook_secret(*host.vault, workload)));
}

void remove_workload(const Host& host, const store::Workload& workload) {
  host.store.remove_workload(workload);
  if (workload.webhook == 0) return;
  try {
    github_api(host, workload.linker, workload.repository.value())
        .write("DELETE", fmt::format("/hooks/{}", workload.webhook), Json::object());
  } catch (const std::runtime_error& error) {
    host.log(fmt::format("A webhook of {} was left behind: {}", *workload.repository, error.what()));
  }
}

}  // namespace kernel_gate::hosting
