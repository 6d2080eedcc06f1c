// The lines below a report: the revisions, the machine and the method.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "gate/result/units.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

std::string describe_machines(const Report& report) {
  std::set<std::string> machines;
  for (const Part& part : report.parts) machines.insert(name_hardware(part.machine));
  if (machines.empty()) return name_hardware(report.machine);
  return fmt::format("{} on {}", format_count(report.parts.size(), "run"), fmt::join(machines, " and on "));
}

std::string_view describe_clock(Clock clock) {
  switch (clock) {
    case Clock::own_time:
      return "own time on pinned cores";
    case Clock::wall_time:
      return "wall time";
    case Clock::synchronised_wall_time:
      return "host time up to a device-wide synchronise";
    case Clock::cupti:
      return "device time from CUPTI";
    case Clock::reported:
      return "times that the executable reports";
    case Clock::cuda_events:
      break;
  }
  return "device time from CUDA events";
}

/// The least that any row was given.
std::optional<std::string> describe_coverage(const Report& report) {
  std::set<std::size_t> pairs;
  std::set<std::int64_t> calls;
  for (const Row& row : report.rows) {
    for (const Metric& metric : row.metrics) {
      if (metric.verdict != Verdict::equivalent && metric.verdict != Verdict::faster) continue;
      pairs.insert(metric.samples.size());
      if (metric.calls_wanted > 0) calls.insert(metric.consecutive_calls());
    }
  }
  if (pairs.empty()) return std::nullopt;
  return fmt::format(
      "Each time that passed rests on at least {} processes{} a side.", *pairs.begin(),
      calls.empty() ? ""
                    : " and " + format_count(static_cast<std::size_t>(*calls.begin()), "consecutive call"));
}

std::optional<std::string> describe_stages(const Report& report) {
  constexpr std::array activities{"waiting for the runner",
                                  "copying",
                                  "installing and building",
                                  "starting Python",
                                  "imports and first calls",
                                  "timing",
                                  "other costs",
                                  "profiling"};
  std::vector<std::string> parts;
  for (const auto& [stage, seconds] : report.stages) {
    if (seconds >= 0.05)
      parts.push_back(fmt::format("{} {:.1f} s", activities.at(static_cast<std::size_t>(stage)), seconds));
  }
  return parts.empty() ? std::nullopt : std::optional(fmt::format("Time: {}.", fmt::join(parts, ", ")));
}

std::string describe_use(const Report& report, const RunnerUse& use) {
  std::set<std::string> machines;
  for (const Row& row : report.rows) {
    if (row.configuration.runner == use.name && row.part && *row.part < report.parts.size())
      machines.insert(name_hardware(report.parts[*row.part].machine));
  }
  return fmt::format("Runner `{}`{}: {}, held for {}{}.", use.name,
                     machines.empty() ? "" : fmt::format(" ({})", fmt::join(machines, " and ")),
                     format_count(use.jobs, "job"), format_time(use.held_seconds),
                     use.cost() ? fmt::format(", which cost {} at {:.2f} an hour", format_figure(use.cost()),
                                              *use.price_an_hour)
                                : "");
}

std::string per_side(const Report& report, std::string Revision::*version) {
  const std::string& base = report.revisions.base.*version;
  const std::string& head = report.revisions.head.*version;
  return base == head ? head : fmt::format("{} at base and {} at head", base, head);
}

}  // namespace

std::string name_hardware(const Machine& machine) {
  return machine.gpu ? *machine.gpu + "; " + machine.cpu : machine.cpu;
}

std::vector<std::string> describe_run(const Report& report) {
  const Sides<Revision>& sides = report.revisions;
  const std::string torch = per_side(report, &Revision::torch_version);
  std::vector<std::string> lines{
      fmt::format("Head `{}`{} against base `{}`, in {}{}.", sides.head.commit.substr(0, 7),
                  sides.head.dirty ? " with uncommitted changes" : "", sides.base.commit.substr(0, 7),
                  format_time(report.duration_seconds), report.policy.strict ? "; strict" : ""),
      fmt::format("{}; Python {}{}.", describe_machines(report), per_side(report, &Revision::python_version),
                  torch.empty() ? "" : "; PyTorch " + torch)};

  if (report.is_verification()) {
    lines.front() = fmt::format("Candidate `{}` against reference `{}`, in {}.", report.audit->files->head,
                                report.audit->files->base, format_time(report.duration_seconds));
  }
  if (report.revisions.head.python_version.empty()) lines.pop_back();  // No runner was reached.
  for (const RunnerUse& use : report.runners) {
    if (use.jobs > 0) lines.push_back(describe_use(report, use));
  }
  if (report.audit && report.parts.empty())
    lines.push_back(fmt::format("To draw the same values again: `--seed {} --audit-seed {}`.", report.seed,
                                report.audit->seed));

  std::map<Clock, std::set<double>> bands;
  for (const Row& row : report.rows) {
    for (const Metric& metric : row.metrics) bands[metric.clock].insert(metric.thresholds.band);
  }
  std::vector<std::string> methods;
  for (const auto& [clock, widths] : bands)
    methods.push_back(fmt::format("{}, band {}", describe_clock(clock), percent_range(widths, "±")));
  const RowLabels labels(report);
  if (!labels.common().empty()) methods.insert(methods.begin(), labels.common());
  if (!methods.empty()) lines.push_back(fmt::format("Rows: {}.", fmt::join(methods, "; ")));
  for (const auto& [workload, terms] : labels.shared_terms())
    lines.push_back(
        fmt::format("The name of each row of `{}` also has `{}`.", workload, fmt::join(terms, " ")));
  if (auto stages = describe_stages(report)) lines.push_back(std::move(*stages));
  if (auto coverage = describe_coverage(report)) lines.push_back(std::move(*coverage));
  return lines;
}

}  // namespace kernel_gate
