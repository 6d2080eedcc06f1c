#include "reporters/score.hpp"

#include <fmt/format.h>

#include "gate/result/units.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

std::vector<std::string> cells_of_sample(const std::string& problem, const ScoredSample& sample) {
  const auto& speedup = sample.speedup;
  return {printable_line(problem),
          printable_line(sample.file),
          std::string(sample.decision ? name_of(*sample.decision) : "unchecked"),
          speedup ? format_speedup(speedup->median) : "",
          speedup ? fmt::format("{} to {}", format_speedup(speedup->low), format_speedup(speedup->high)) : "",
          sample.over_compiled ? format_speedup(*sample.over_compiled) : "",
          sample.check};
}

std::string list_figures(const Score& score) {
  const auto percent = [](double share) { return fmt::format("{:.1f}%", 100 * share); };
  std::vector<std::vector<std::string>> cells{{"Problems", std::to_string(score.problems.size())},
                                              {"Correct", percent(score.share_correct())}};
  for (const double bar : Score::usual_bars)
    cells.push_back({fmt::format("fast_{:g}", bar), percent(score.share_faster_than(bar))});
  cells.push_back({"Credibly faster", percent(score.share_credibly_faster())});
  cells.push_back({"Geometric mean", format_speedup(score.geometric_mean()) + ", with failures as 1"});
  if (const auto mean = score.geometric_mean_over_compiled())
    cells.push_back({"Over torch.compile", format_speedup(*mean) + ", with the rest as 1"});
  return fmt::format("{}\n", fmt::join(align_columns(cells), "\n"));
}

}  // namespace

std::string render_score(const Score& score) {
  std::vector<std::vector<std::string>> cells{
      {"problem", "sample", "decision", "speed-up", "interval", "over compile", "check"}};
  std::string messages;
  for (const ScoredProblem& problem : score.problems) {
    for (const ScoredSample& sample : problem.samples) {
      cells.push_back(cells_of_sample(problem.file, sample));
      if (!sample.speedup)
        messages += wrap(printable_line(fmt::format("{}, {}: {}", problem.file, sample.file, sample.reason)),
                         "", line_width);
    }
  }
  for (const std::string& warning : score.warnings)
    messages += wrap(printable_line("Warning: " + warning), "", line_width);
  return fmt::format("{}\n\n{}{}.\n\n{}", fmt::join(align_columns(cells), "\n"), messages,
                     printable_line(name_hardware(score.machine)), list_figures(score));
}

}  // namespace kernel_gate
