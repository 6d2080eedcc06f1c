#pragma once

#include "gate/publish/github/api.hpp"
#include "gate/system/git.hpp"

namespace kernel_gate::github {

/// One file's change.
struct Change {
  std::string file;  ///< From the root.
  std::string before;
  std::string after;
  std::string branch;
  std::string title;
  std::string body;
};

/// Opens pull requests through the API, so the working tree, its index and its branches stay as they are.
/// All throw UsageError if the set-up is wrong or GitHub refuses, and BackendError if it is unreachable.
class PullRequestOpener {
 public:
  /// The token is in GITHUB_TOKEN or GH_TOKEN. `base` defaults to the current branch.
  PullRequestOpener(Git repository, const std::optional<std::string>& base);

  /// The base's commit. It also shows whether the token works.
  std::string find_base();

  /// Gives its URL. On the base, the file must be `before`, and the sources beside it that `after` names must
  /// be as they are here: no others have been measured. Repeating it finishes what is missing.
  std::string open(const Change& change);

 private:
  /// The hash and the bytes that git would store.
  [[nodiscard]] std::pair<std::string, std::string> as_blob(const std::string& file,
                                                            const std::string& content) const;
  void require_as_measured(const Change& change, const std::string& commit);

  Git repository_;
  std::string name_;
  std::string base_;
  Api api_;
};

}  // namespace kernel_gate::github
