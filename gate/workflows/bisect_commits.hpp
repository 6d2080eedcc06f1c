#pragma once

#include "gate/plan/request.hpp"
#include "gate/result/bisection.hpp"
#include "gate/system/git.hpp"

namespace kernel_gate {

/// GOOD, then each first-parent commit up to BAD. Throws UsageError if the one does not lead to the other.
std::vector<Commit> list_commits(const Git& repository, const Sides<std::optional<Located>>& refs);

/// Says where its branch began and ended, if the commit is a merge.
void describe_merge(Commit& commit, const Git& repository);

/// The package's releases from GOOD to BAD, of which either may be the newer. Throws UsageError.
std::vector<Commit> list_releases(const std::string& package, const Git& repository, const Request& request);

}  // namespace kernel_gate
