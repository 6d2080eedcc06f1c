#pragma once

#include "gate/result/optimization.hpp"

// MAP-Elites: the fastest correct candidate of each kind lives on, so that a search has more than one idea
// to build on. The archive follows from a job's candidates, and so needs no storing.
namespace kernel_gate::optimize {

/// By the words in its code, comments aside.
Niche niche_of(const std::string& source);

/// What a level of an axis stands for: "tiles in shared memory or the cache".
std::string_view describe_level(std::size_t axis, int level);

/// The best of each niche among the rounds before `round`, the fastest first. One that is slower than the
/// original in the original's niche is left out.
std::vector<const Candidate*> elites_before(const Optimization& job, int round);

struct Lineage {
  int parent = 0;
  std::vector<const Candidate*> examples;  ///< Other elites, the least like the parent first.
};

/// A round's first candidate builds on the best. The others draw from the elites and the original, by speed
/// and by how few children each has had. The same job gives the same answer.
Lineage choose_lineage(const Optimization& job, int round);

}  // namespace kernel_gate::optimize
