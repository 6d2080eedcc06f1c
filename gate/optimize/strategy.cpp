#include "gate/optimize/strategy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "gate/optimize/archive.hpp"
#include "gate/result/units.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::size_t most_lessons = 4;

constexpr std::string_view opening =
    "- Start with what the profile shows to be longest.\n"
    "- Remove work before speeding it up: temporaries, copies, Python loops, launches and "
    "synchronisations.\n";

/// By the check that keeps failing.
const std::map<std::string, std::string_view>& remedies() {
  static const std::map<std::string, std::string_view> all{
      {"reply", "Keep to the form of reply that is asked for, and keep it short."},
      {"scan", "Use no os, files, threads, eval or getattr."},
      {"runs", "Make smaller steps, and use only functions that surely exist."},
      {"outputs", "Return the same shapes and dtypes."},
      {"accuracy", "Keep the mathematics and the precision; accumulate in float32."},
      {"hard_values", "Keep the guards against overflow, and assume nothing about signs or scale."},
      {"batch_sizes", "Mask the edges, and hard-code no size."},
      {"unchanged_inputs", "Work in place on temporaries only."},
      {"timed_outputs", "Carry no result from one call to the next."}};
  return all;
}

double speed_of(const Optimization& job, int number) {
  return number == 0 ? 1 : job.candidate(number).speedup.value_or(Speedup{}).median;
}

/// The steps that moved furthest from their parents, either way.
std::string lessons(const Optimization& job, std::vector<const Candidate*> earlier) {
  constexpr double noise = 1.05;
  const auto step = [&](const Candidate* each) {
    return speed_of(job, each->number) / speed_of(job, each->parent);
  };
  std::erase_if(earlier, [](const Candidate* each) { return !each->is_correct() || each->idea.empty(); });
  std::ranges::stable_sort(earlier, std::greater(), step);
  std::string text;
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    const double factor = step(earlier[index]);
    const bool worked = factor > noise && earlier[index]->seems_faster();
    if ((worked ? index : earlier.size() - 1 - index) >= most_lessons) continue;
    text += fmt::format("- {} ({} its parent): {}\n",
                        worked ? "This worked, so take it further" : "This did not help",
                        format_speedup(factor), earlier[index]->idea);
  }
  return text;
}

std::string repeated_faults(const std::vector<const Candidate*>& earlier) {
  std::string text;
  for (const auto& [check, remedy] : remedies()) {
    const auto count = static_cast<std::size_t>(std::ranges::count(earlier, check, &Candidate::check));
    if (count > 0)
      text += fmt::format("- {} failed `{}`. {}\n", format_count(count, "candidate"), check, remedy);
  }
  return text;
}

/// The empty cells next to the best one.
std::string untried(const Optimization& job, int round, const std::vector<const Candidate*>& earlier) {
  const std::vector<const Candidate*> elites = elites_before(job, round);
  const Niche best = elites.empty() ? niche_of(job.original) : elites.front()->niche;
  const int highest = job.machine.gpu ? Niche::highest_level : Niche::highest_level - 1;
  std::vector<std::string_view> directions;
  for (std::size_t axis = 0; axis < best.levels.size(); ++axis) {
    Niche next = best;
    const int level = ++next.levels.at(axis);
    const bool needs_gpu = axis + 1 == best.levels.size() && level > 1;
    if (level <= highest && (job.machine.gpu || !needs_gpu) &&
        std::ranges::count(earlier, next, &Candidate::niche) == 0)
      directions.push_back(describe_level(axis, level));
  }
  return directions.empty() ? "" : fmt::format("- Not tried yet: {}.\n", fmt::join(directions, "; "));
}

}  // namespace

std::string strategy_for(const Optimization& job, int round) {
  std::vector<const Candidate*> earlier;
  for (const Candidate& each : job.candidates) {
    if (each.round < round) earlier.push_back(&each);
  }
  if (earlier.empty()) return std::string(opening);
  const std::string learnt = lessons(job, earlier);
  return (mentions(learnt, "This worked") ? "" : std::string(opening)) + learnt + repeated_faults(earlier) +
         untried(job, round, earlier);
}

}  // namespace kernel_gate::optimize
