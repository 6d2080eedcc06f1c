#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/sides.hpp"

namespace kernel_gate {

/// Another package's module, which a file's process imports only after its pause.
struct LateImport {
  std::string name;
  std::string file;
  double seconds = 0;

  bool operator==(const LateImport&) const = default;
};

/// The latest place in a file's run at which a fork is as good as a fresh process.
struct Pause {
  std::string landmark;  ///< A module whose import ends there, or a name of the shim's.
  double seconds = 0;    ///< Up to there.
  std::vector<LateImport> late_imports;
  std::string draws;                ///< A hash of the random generators' states there.
  std::string obstacle;             ///< What keeps it from being later.
  double seconds_of_load = 0;       ///< Up to the last import before the first row.
  std::int64_t bytes_of_scout = 0;  ///< More than a primed server will hold.

  bool operator==(const Pause&) const = default;
};

/// Both or neither.
using Pauses = Sides<std::optional<Pause>>;

/// From what each side's scout found. Empty if little would be saved: a whole fresh process shares less with
/// the others. A late import is kept only if both sides make it, or its cost would vanish from one side.
Pauses agree_on_pauses(Pauses found);

/// A note for the user, if each process is left with slow imports.
std::optional<std::string> describe_early_pause(const std::optional<Pause>& pause, const std::string& path);

}  // namespace kernel_gate
