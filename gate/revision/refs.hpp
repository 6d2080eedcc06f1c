#pragma once

#include <optional>
#include <string>

#include "gate/config/config.hpp"
#include "gate/system/git.hpp"

namespace kernel_gate {

/// The full hash. Throws UsageError with the place and the fix.
std::string resolve_ref(const Git& repository, const Located& ref);

/// The checked-out commit. Throws UsageError in a repository with no commits.
std::string current_commit(const Git& repository);

std::optional<std::string> current_branch(const Git& repository);

std::optional<std::string> default_branch(const Git& repository);

/// Whether the default branch, here or at `origin`, has this commit.
bool is_on_default_branch(const Git& repository, const std::string& commit);

/// The `named` commit, or else where `head` left the default branch. Throws UsageError if that cannot be
/// told.
std::string choose_base(const Git& repository, const std::optional<Located>& named, const std::string& head);

bool is_shallow(const Git& repository);

/// Whether the working tree differs from the checked-out commit, untracked files included.
bool is_dirty(const Git& repository);

}  // namespace kernel_gate
