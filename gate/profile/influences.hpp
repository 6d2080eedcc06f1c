#pragma once

#include "gate/profile/edits.hpp"

namespace kernel_gate {

/// How an edit can have changed what some statements do.
struct Influence {
  int distance = 0;  ///< 0 if it has one of them. Each block or name on the way adds to it.
  std::optional<std::size_t> statement;  ///< The edit's nearest, at head.
};

/// By edit.
using Influences = std::map<std::size_t, Influence>;

/// Keeps the nearer of two for one edit.
void add_influence(Influences& influences, std::size_t edit, const Influence& influence);

/// The statements of a file that ran in the traced calls, with the headers of their functions.
using Coverage = Sides<std::set<std::size_t>>;

/// Follows statements back, on both sides, through the blocks that they are in and the names that they read.
/// For one that only its side ran, just what decides that counts.
Influences influences_on(const Edits& edits, const ComparedFile& file, const Coverage& coverage, Side side,
                         const std::vector<std::size_t>& statements);

/// Whether the statement is not edited, and only this side ran it.
bool is_newly_run(const ComparedFile& file, const Coverage& coverage, Side side, std::size_t statement);

/// The edits that set one of these names for other functions to read. Each name has its distance.
Influences influences_through(const Edits& edits, const std::map<std::string, int>& names);

}  // namespace kernel_gate
