#pragma once

#include <functional>

#include "gate/profile/edits.hpp"

// Finding the cause by experiment: head is run again without some of its edits.
namespace kernel_gate {

using EditSet = std::vector<std::size_t>;

/// Head's files without these edits, by their paths.
std::map<std::string, std::string> undo_edits(Edits& edits, const EditSet& undone);

/// The edits that can be undone, in the order of `ranked` and then in their own. Those of one function are
/// together, since they may need each other.
std::vector<EditSet> group_for_undoing(const Edits& edits, const EditSet& ranked);

struct Trial {
  enum class Result { still_slow, cured, broken, out_of_time };

  Result result = Result::broken;
  double share = 0;  ///< Of the slowdown, what went away.
};

using TryUndoing = std::function<Trial(const EditSet&)>;

/// An edit without which the slowdown goes.
struct Proof {
  std::size_t edit = 0;
  double share = 0;
  bool is_certain = false;  ///< Else it could be undone only with others that are not ruled out.
};

/// Tries the first group alone, and then halves the others.
std::optional<Proof> find_by_undoing(const Edits& edits, const std::vector<EditSet>& groups,
                                     const TryUndoing& try_undoing);

}  // namespace kernel_gate
