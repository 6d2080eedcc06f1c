#include "gate/worker/pause.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernel_gate {
namespace {

double seconds_saved(const Pause& pause) {
  double saved = pause.seconds;
  for (const LateImport& late : pause.late_imports) saved += late.seconds;
  return saved;
}

}  // namespace

Pauses agree_on_pauses(Pauses found) {
  constexpr double least_seconds_to_save = 0.1;
  if (!found.base || !found.head) return {};
  // Forks are seeded anew, so a draw that comes before only one side's pause would set their later ones
  // apart.
  if (found.base->landmark != found.head->landmark && found.base->draws != found.head->draws) return {};
  double most_saved = 0;
  for (const Side side : both_sides) {
    const std::vector<LateImport>& others = found[other(side)]->late_imports;
    std::erase_if(found[side]->late_imports, [&](const LateImport& late) {
      return std::ranges::find(others, late.name, &LateImport::name) == others.end();
    });
    most_saved = std::max(most_saved, seconds_saved(*found[side]));
  }
  return most_saved < least_seconds_to_save ? Pauses{} : found;
}

std::optional<std::string> describe_early_pause(const std::optional<Pause>& pause, const std::string& path) {
  constexpr double least_seconds_to_note = 1;
  if (!pause || pause->obstacle.empty() ||
      pause->seconds_of_load - seconds_saved(*pause) < least_seconds_to_note)
    return std::nullopt;
  return fmt::format(
      "Every process repeats slow imports of `{}`, because {} before them. If that can come later, runs will "
      "be "
      "quicker.",
      path, pause->obstacle);
}

}  // namespace kernel_gate
