#pragma once

#include "reporters/summary.hpp"

// What every format says about why a row is slower.
namespace kernel_gate {

/// The rows that have an explanation, the worst first. Those of one workload that blame the same line are
/// together.
std::vector<Advice> collect_explained(const Report& report);

/// The edit that the explanation leads with, or else the line of its op. Null if it has neither at head.
const SourceLine* find_blamed_line(const Row& row);

/// In sentences; empty for a row without an explanation.
std::string describe_cause(const Row& row);

/// The row's message, its cause and its log, on lines of their own.
std::string describe_in_full(const Row& row);

/// The edits behind the change, as in a diff: "+ lib.py:12  x.sort()". With several, each has its share.
std::vector<std::string> list_edits(const Row& row);

/// One line of a table of ops. One that only sums up has just a share, a time and a word for `op`.
struct ChangeLine {
  std::string share;
  std::string added;
  std::string op;
  std::string change;
  std::string calls;
  std::string module;
  SourceLine source;
  bool is_touched = false;
};

ChangeLine line_for(const Row& row, const OpChange& change);

/// The few ops that make up the change, any that offset much of it, and the rest, which together make 100%.
/// Empty if no op stands out.
std::vector<ChangeLine> main_changes(const Row& row);

/// A sentence for each kernel that spills more, unless the row's cause speaks of it.
std::vector<std::string> describe_new_spills(const Row& row);

}  // namespace kernel_gate
