#include "reporters/bisection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/terminal.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_listed = 20;

const char* noun_of(const Bisection& bisection) {
  return bisection.package.empty() ? "commit" : "release";
}

std::string subject_of(const Bisection& bisection, std::size_t index) {
  return shortened(printable_line(bisection.commits.at(index).subject), 60);
}

std::string render_steps(const Bisection& bisection) {
  std::vector<std::vector<std::string>> cells{
      {noun_of(bisection), "against", "verdict", "change", "interval", "left", ""}};
  for (const BisectStep& step : bisection.steps) {
    const auto& change = step.estimate;
    cells.push_back(
        {bisection.name_at(step.commits.head), bisection.name_at(step.commits.base),
         change ? std::string(name_of(step.verdict)) : "skipped", change ? format_change(change->median) : "",
         change ? fmt::format("{} to {}", format_change(change->low), format_change(change->high)) : "",
         std::to_string(step.left.head - step.left.base),
         step.message.empty() ? subject_of(bisection, step.commits.head)
                              : shortened(printable_line(step.message), 80)});
  }
  return fmt::format("{}\n", fmt::join(align_columns(cells), "\n"));
}

/// The step across the range.
const Estimate& found_change(const Bisection& bisection) {
  return *std::ranges::find_if(bisection.steps, [&](const BisectStep& step) {
            return step.commits.base == bisection.range.base && step.commits.head == bisection.range.head &&
                   step.verdict == Verdict::slower;
          })->estimate;
}

std::string describe_rest(const Bisection& bisection) {
  const BisectStep& whole = bisection.steps.front();
  const bool explains_all = (1 + whole.estimate->low) / (1 + found_change(bisection).high) - 1 <= whole.band;
  if (explains_all) return "";
  const auto before = std::ranges::find_if(bisection.steps, [&](const BisectStep& step) {
    return step.commits.base == whole.commits.base && step.commits.head == bisection.range.base &&
           step.estimate;
  });
  const bool is_earlier = before != bisection.steps.end() && before->estimate->low > whole.band;
  if (!is_earlier && bisection.range.head == whole.commits.head) return "";
  return fmt::format("The whole change is {}. For the rest, run `kernel-gate bisect {}{} {}`.\n",
                     format_change(whole.estimate->median),
                     bisection.package.empty() ? "" : "--package " + bisection.package + " ",
                     bisection.name_at(is_earlier ? whole.commits.base : bisection.range.head),
                     bisection.name_at(is_earlier ? bisection.range.base : whole.commits.head));
}

std::string render_answer(const Bisection& bisection) {
  const auto [before, last] = bisection.range;
  if (bisection.finding == BisectFinding::nothing) {
    return fmt::format("Nothing to bisect: no row is credibly slower at {} than at {}.\n",
                       bisection.name_at(last), bisection.name_at(before));
  }
  const std::string change =
      fmt::format("{} on {}", format_change(found_change(bisection).median), printable_line(bisection.key));
  if (bisection.finding == BisectFinding::commit && !bisection.package.empty()) {
    return fmt::format("{}.\n{}The first slow release of {} is {}\n", change, describe_rest(bisection),
                       bisection.package, bisection.name_at(last));
  }
  if (bisection.finding == BisectFinding::commit) {
    const Commit& commit = bisection.commits[last];
    const std::string inside =
        commit.branch_point.empty()
            ? ""
            : fmt::format("It is a merge. To look inside, run `kernel-gate bisect {} {}`.\n",
                          commit.branch_point.substr(0, 7), commit.merged.substr(0, 7));
    return fmt::format("The first slow commit is {} {}\n{}.\n{}{}", bisection.name_at(last),
                       subject_of(bisection, last), change, inside, describe_rest(bisection));
  }
  std::string text = wrap(
      fmt::format(
          "{} {}..{}: {}. {}",
          bisection.finding == BisectFinding::creep ? "The slowdown crept in over"
                                                    : "The slowdown is somewhere in",
          bisection.name_at(before), bisection.name_at(last), change,
          bisection.finding == BisectFinding::creep
              ? fmt::format("No {} that was tried is credibly slower than {}.", noun_of(bisection),
                            bisection.package.empty() ? "its parent" : "the one before")
              : fmt::format("The {}s that were tried in between cannot be measured.", noun_of(bisection))),
      "", line_width);
  for (std::size_t index = before + 1; index <= last && last - before <= most_listed; ++index)
    text += fmt::format("  {} {}\n", bisection.name_at(index), subject_of(bisection, index));
  return text + describe_rest(bisection);
}

}  // namespace

std::string render_bisection(const Bisection& bisection) {
  if (bisection.finding == BisectFinding::nothing)
    return render_terminal(bisection.report, {}) + '\n' + render_answer(bisection);
  return fmt::format("{}{}\n{}", render_steps(bisection), render_causes(bisection.report, {}),
                     render_answer(bisection));
}

}  // namespace kernel_gate
