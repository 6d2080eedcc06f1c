#include "gate/remote/dealing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/judge/merge.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/remote/session.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::remote {
namespace {

/// Spare hands let a job that is done early take more, but each hand pays for its own imports.
std::size_t count_hands(std::size_t rows, std::size_t jobs) {
  constexpr std::size_t fewest_rows_in_spare_hand = 8;
  constexpr std::size_t most_hands_a_job = 4;
  if (jobs == 1) return 1;
  return std::max(std::min(jobs, rows), std::min(rows / fewest_rows_in_spare_hand, most_hands_a_job * jobs));
}

}  // namespace

Demand Hand::demand() const {
  Demand demand;
  for (const Job* job : jobs) {
    demand.threads = std::max(demand.threads, job->cell.configuration.threads);
    demand.uses_gpu = demand.uses_gpu || job->is_on_gpu();
  }
  return demand;
}

std::vector<Hand> Hand::by_workload() const {
  std::map<std::string, Hand> hands;
  for (const Job* job : jobs)
    hands.try_emplace(job->path.head, Hand{runner, {}, of_suites}).first->second.jobs.push_back(job);
  std::vector<Hand> apart;
  for (auto& [path, hand] : hands) apart.push_back(std::move(hand));
  return apart;
}

Deal::Deal(const Task& task, const Workspace& workspace, std::size_t rivals)
    : task_(task), workspace_(workspace), facts_(task.facts) {
  Selection selection(task.matrix);
  roster_ = selection.list(
      workspace, [] { return true; }, facts_);
  selection.report_to(facts_);
  std::vector<std::vector<const Job*>> by_runner(task.runners.size());
  for (Job& job : roster_.jobs) {
    std::vector<std::string> unmet;
    for (std::size_t runner = 0; runner < task.runners.size() && job.is_runnable(); ++runner) {
      const auto need = find_unmet(job.cell.needs, task.runners[runner].labels, Unsaid::may_be_there);
      if (need) unmet.push_back(fmt::format("`{}` lacks {}", task.runners[runner].name, *need));
      if (!need) by_runner[runner].push_back(&job);
    }
    if (unmet.size() == task.runners.size()) {
      job.give_up(Status::unmet,
                  fmt::format("No runner has what it requires: {}", fmt::join(unmet, ", and ")));
      undealt_.push_back(&job);
    }
  }
  for (std::size_t runner = 0; runner < by_runner.size(); ++runner)
    deal_to(runner, by_runner[runner], rivals);
  // The rows that need no machine go with the first hand, where the sides' builds can have their say.
  for (const Job& job : roster_.jobs) {
    if (!job.is_runnable() && job.row.status != Status::unmet)
      (hands_.empty() ? undealt_ : hands_.front().jobs).push_back(&job);
  }
}

// Neighbours stay together, since each job imports the files of its rows.
void Deal::deal_to(std::size_t runner, const std::vector<const Job*>& jobs, std::size_t rivals) {
  if (jobs.empty()) return;
  ++runners_in_use_;
  const Runner& named = task_.runners[runner];
  const std::vector<std::string> slots = list_slots(named);
  const std::size_t most = std::max<std::size_t>(
      1, std::min<std::size_t>(slots.size(), named.nodes.value_or(most_nodes)) / rivals);
  // Each job lists a whole suite, whose size is not known yet, so one is split only where that was asked for.
  const bool splits_suites = named.nodes || named.hosts.size() > 1;
  std::vector<const Job*> everywhere;
  std::vector<const Job*> dealt;
  for (const Job* job : jobs) (job->cell.suite && splits_suites ? everywhere : dealt).push_back(job);
  const std::size_t count = everywhere.empty() ? count_hands(dealt.size(), most) : most;
  for (std::size_t index = 0; index < count; ++index) {
    Hand& hand = hands_.emplace_back(Hand{runner, everywhere});
    if (!everywhere.empty()) hand.of_suites = {static_cast<int>(index) + 1, static_cast<int>(count)};
    for (std::size_t at = index * dealt.size() / count; at < (index + 1) * dealt.size() / count; ++at)
      hand.jobs.push_back(dealt[at]);
  }
}

Task Deal::task_for(const Hand& hand) const {
  const Runner& runner = task_.runners[hand.runner];
  Task task = task_;
  task.runners.clear();
  Portion& portion = task.matrix.portion.emplace(Portion{{}, hand.of_suites, runners_in_use_, runner.labels});
  for (const Job* job : hand.jobs) portion.keys.insert(key_on_any_device(*job));
  for (const Side side : both_sides)
    task.trees[side].python = python_on(runner, task.trees[side].python, task.matrix.head);
  return task;
}

std::set<std::string> Deal::new_workloads() const {
  std::set<std::string> paths;
  for (const Cell& cell :
       expand_matrix(select_workloads(task_.matrix.head, task_.matrix.flags), task_.matrix.head.scope,
                     task_.matrix.flags.scope, [] { return true; }))
    paths.insert(cell.configuration.workload);
  for (const Job& job : roster_.jobs) paths.insert(job.path.head);
  std::erase_if(paths, [&](const std::string& path) {
    return workspace_.snapshots.base.has(path) || !workspace_.snapshots.head.has(path);
  });
  return paths;
}

Measurements Deal::without_measuring(const std::vector<const Job*>& jobs) const {
  Measurements run{facts_};
  run.machine = {};
  for (const auto& [path, change] : roster_.workload_changes) run.workload_changes.push_back(change);
  const bool has_gpu = std::ranges::any_of(task_.runners, &Runner::has_gpu);
  for (const Job* job : jobs) {
    Configuration& row = run.rows.emplace_back(job->row).configuration;
    if (!has_gpu && !job->cell.needs_gpu) row.device = Device::cpu;
  }
  return run;
}

Played Deal::give_up(const Hand& hand, Status status, const std::string& cause,
                     const std::string& log) const {
  Measurements run = without_measuring(hand.jobs);
  for (MeasuredRow& row : run.rows) {
    if (row.status == Status::measured)
      std::tie(row.status, row.cause, row.log) = std::tie(status, cause, log);
  }
  return {hand.runner, std::move(run)};
}

Measurements Deal::join(std::vector<Played> played) const {
  // Those with a machine come first, since the first gives the whole its own.
  std::ranges::stable_sort(played, {}, [](const Played& each) {
    return std::pair(each.measurements.machine.cores == 0, each.runner);
  });
  std::vector<SavedRecord> parts;
  for (auto& [runner, run] : played) {
    const std::string& name = task_.runners[runner].name;
    if (run.machine.cores > 0) run.machine.labels = {name};
    for (MeasuredRow& row : run.rows) row.configuration.runner = task_.runners.size() > 1 ? name : "";
    parts.push_back({{std::move(run)}, "runner " + name});
  }
  if (!undealt_.empty() || parts.empty()) parts.push_back({{without_measuring(undealt_)}, "the client"});
  if (parts.size() == 1) return std::move(parts.front().measurements);

  const std::vector<StageTime> stages = std::ranges::max_element(parts, {}, [](const SavedRecord& part) {
                                          return part.measurements.duration_seconds;
                                        })->measurements.stages;
  for (SavedRecord& part : parts) {
    part.measurements.id = new_id();
    part.measurements.shard.reset();
  }
  Measurements whole = merge_records(std::move(parts), facts_.id).measurements;
  whole.shard = facts_.shard;
  whole.matrix_id = facts_.matrix_id;
  whole.stages = stages;
  return whole;
}

void Deal::require_filter_met(const Measurements& joined) const {
  if (joined.rows.empty() && !task_.matrix.filter.empty() && !task_.matrix.shard)
    throw UsageError(fmt::format("--filter: no row's key contains '{}'. Run without it to see the keys.",
                                 task_.matrix.filter));
}

std::vector<std::string> Deal::list_unsent_variables() const {
  constexpr std::size_t longest_source = std::size_t{1} << 20U;
  std::set<std::string> files = workspace_.changes.files;
  for (const Job& job : roster_.jobs) files.insert(job.path.head);
  std::string reads;
  for (const std::string& file : files) {
    if (!file.ends_with(".py")) continue;
    for (const std::string& line :
         lines_of(read_start(workspace_.snapshots.head.root / file, longest_source).value_or(""))) {
      if (mentions(line, "environ") || mentions(line, "getenv")) reads += replace_all(line, "'", "\"");
    }
  }
  std::vector<std::string> notes;
  for (const auto& variable : inherited_environment()) {
    const std::string& name = variable.first;
    const auto lacks_it = [&](const Runner& runner) {
      return !runner.hosts.empty() && !mentions(runner.setup, name);
    };
    if (mentions(reads, '"' + name + '"') && !mentions(" HOME PATH USER TMPDIR ", " " + name + " ") &&
        std::ranges::any_of(task_.runners, lacks_it))
      notes.push_back(
          fmt::format("The code reads `{}`, whose value here does not travel over ssh. To set it on the "
                      "runner, export it in `setup`.",
                      name));
  }
  return notes;
}

}  // namespace kernel_gate::remote
