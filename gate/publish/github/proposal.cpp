#include "gate/publish/github/proposal.hpp"

#include <fmt/format.h>

#include "gate/publish/base64.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::github {
namespace {

std::string encoded_path(const std::string& path) {
  return replace_all(percent_encoded(path), "%2F", "/");
}

}  // namespace

std::optional<RemoteFile> read_remote_file(Api& api, const std::string& path, const std::string& ref) {
  const auto file = api.find(fmt::format("/contents/{}?ref={}", encoded_path(path), percent_encoded(ref)));
  if (!file) return std::nullopt;
  return RemoteFile{text_at(*file, "/sha"), whole_at(*file, "/size"),
                    from_base64(text_at(*file, "/content")).value_or("")};
}

std::optional<std::string> find_branch(Api& api, const std::string& branch) {
  const auto ref = api.find("/git/ref/heads/" + encoded_path(branch));
  return ref ? std::optional(text_at(*ref, "/object/sha")) : std::nullopt;
}

std::optional<std::string> find_open_pull_request(Api& api, const std::string& repository,
                                                  const std::string& branch) {
  const std::string head = repository.substr(0, repository.find('/')) + ":" + branch;
  for (const nlohmann::json& pull : api.list("/pulls?state=open&head=" + percent_encoded(head))) {
    if (text_at(pull, "/head/ref") == branch) return text_at(pull, "/html_url");
  }
  return std::nullopt;
}

std::string propose(Api& api, const Proposal& proposal) {
  if (!find_branch(api, proposal.branch))
    api.write("POST", "/git/refs", {{"ref", "refs/heads/" + proposal.branch}, {"sha", proposal.commit}});
  for (const auto& [path, bytes] : proposal.files) {
    if (const auto present = read_remote_file(api, path, proposal.branch); present && present->bytes == bytes)
      continue;
    nlohmann::json change{
        {"message", proposal.title}, {"content", to_base64(bytes)}, {"branch", proposal.branch}};
    if (const auto before = read_remote_file(api, path, proposal.commit)) change["sha"] = before->blob;
    api.write("PUT", "/contents/" + encoded_path(path), change);
  }
  const nlohmann::json pull{
      {"title", proposal.title}, {"head", proposal.branch}, {"base", proposal.base}, {"body", proposal.body}};
  return text_at(api.write("POST", "/pulls", pull), "/html_url");
}

}  // namespace kernel_gate::github
