#pragma once

#include <optional>

#include "gate/publish/github/api.hpp"

// Files and pull requests, through the API alone. All throw BackendError.
namespace kernel_gate::github {

struct RemoteFile {
  std::string blob;  ///< Its hash.
  std::int64_t size = 0;
  std::string bytes;  ///< Empty beyond 1 MB.
};

/// Empty if `ref` has no such file.
std::optional<RemoteFile> read_remote_file(Api& api, const std::string& path, const std::string& ref);
/// Empty if there is no such branch.
std::optional<std::string> find_branch(Api& api, const std::string& branch);

struct Proposal {
  std::string base;
  std::string commit;  ///< Of base, where the branch starts.
  std::string branch;
  std::string title;
  std::string body;
  std::map<std::string, std::string> files;
};

/// The URL of the one from this branch. `repository` is "owner/name".
std::optional<std::string> find_open_pull_request(Api& api, const std::string& repository,
                                                  const std::string& branch);

/// Gives its URL. After a failure, repeating it finishes what is missing. It overwrites nobody's edits to the
/// branch.
std::string propose(Api& api, const Proposal& proposal);

}  // namespace kernel_gate::github
