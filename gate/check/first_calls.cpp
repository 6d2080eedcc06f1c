#include "gate/check/first_calls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/check/callers.hpp"
#include "gate/check/changed_inputs.hpp"
#include "gate/check/compilation.hpp"
#include "gate/check/edited_workloads.hpp"
#include "gate/check/failures.hpp"
#include "gate/check/later_calls.hpp"
#include "gate/system/on_both_sides.hpp"

namespace kernel_gate {
namespace {

// Larger rows would compete for memory and its bandwidth.
constexpr std::int64_t most_bytes_beside_other_pairs = std::int64_t{512} << 20U;

/// What the pairs of these groups will load, as far as is known by now.
std::vector<Sides<FileRun>> runs_to_time(const std::vector<JobGroup>& groups) {
  std::vector<Sides<FileRun>> runs;
  for (const JobGroup& group : groups) {
    const auto timed =
        std::ranges::find_if(group, [](const Job* job) { return job->is_runnable() && job->row.is_timed; });
    if (timed != group.end()) runs.push_back((*timed)->file_runs());
  }
  return runs;
}

class FirstCalls {
 public:
  FirstCalls(const JobGroup& group, const std::vector<JobGroup>& all_groups, const Workspace& workspace,
             const std::optional<ChangeMap>& change, Servers& servers, RunFacts& facts)
      : group_(group),
        all_groups_(all_groups),
        workspace_(workspace),
        servers_(servers),
        facts_(facts),
        callers_(!group.front()->cell.suite, workspace, change, servers, facts.seed) {}

  void check(Job& job) {
    if (job.needs_own_process) callers_.end();
    const bool follows_another = callers_[Side::base].worker != nullptr;
    callers_.call(job);
    const auto is_in_make_inputs = [&](Side side) {
      return callers_.failures[side] && callers_.failures[side]->is_in_make_inputs;
    };
    if (callers_.draws_again && !follows_another && std::ranges::any_of(both_sides, is_in_make_inputs)) {
      callers_.draws_again = false;
      callers_.end();
      callers_.call(job);
    }
    if (callers_.failures.base && follows_another) {
      callers_.end();
      callers_.call(job);
      for (Job* each : group_) each->needs_own_process = each->needs_own_process || !callers_.failures.base;
    }
    if (!callers_.are_scouts() && job.pauses.head && (callers_.failures.base || callers_.failures.head))
      call_without_priming(job);

    if (callers_.failures.base || callers_.failures.head) {
      callers_.end();
      investigate_failures(job, callers_.failures, 0, facts_.seed, servers_);
    } else if (const auto change = input_change(); change && !take_inputs_of_base(job)) {
      job.give_up(Status::incomparable, *change);
    } else if (ran_only_lent_code(job)) {
      job.give_up(Status::added, "All the code that it uses is new too");
    } else if (is_out_of_reach(job)) {
      job.row.is_timed = false;
      if (job.cell.settings.outputs != Reaction::ignore) job.row.outputs = Outputs::match;
    } else {
      examine(job);
    }
  }

 private:
  [[nodiscard]] bool is_out_of_reach(const Job& job) const {
    return !callers_[Side::base].may_be_reached && !callers_[Side::head].may_be_reached &&
           job.base_copy == BaseCopy::own && !job.stands_in_for &&
           (job.cell.settings.outputs == Reaction::ignore || match_plainly(callers_.seen, tolerance_of(job)));
  }

  /// A library may not stand being forked, in a way that no scout can see.
  void call_without_priming(Job& job) {
    job.pauses = {};
    callers_.end();
    callers_.forget_load_failures();
    callers_.call(job);
    if (!callers_.failures.base && !callers_.failures.head) share_pauses({});
  }

  void share_pauses(const Pauses& pauses) {
    for (Job* each : group_) each->pauses = pauses;
  }

  /// A scout that was started for a later row has not seen the earlier ones' imports.
  void learn_pauses(const Job& job) {
    const Pauses found = agree_on_pauses({callers_[Side::base].pause, callers_[Side::head].pause});
    if (!job.pauses.head ||
        (found.head && found.head->late_imports.size() > job.pauses.head->late_imports.size()))
      share_pauses(found);
  }

  void examine(Job& job) {
    if (callers_.are_scouts()) learn_pauses(job);
    if (auto note = describe_early_pause(callers_.are_scouts() ? callers_[Side::head].pause : job.pauses.head,
                                         job.path.head);
        note && std::ranges::count(facts_.notes, *note) == 0)
      facts_.notes.push_back(std::move(*note));
    record_compilation(job, {callers_.seen.base.facts.compilation, callers_.seen.head.facts.compilation});
    learn_preparation(job);
    Sides<double> first_seconds;
    for (const Side side : both_sides)
      first_seconds[side] = callers_[side].worker->adapt_seconds() + callers_.seen[side].facts.seconds;
    const bool has_timer = choose_device_timer(
        job, {callers_[Side::base].worker.get(), callers_[Side::head].worker.get()}, facts_);
    // Not sooner, or a scout would take the primed servers' imports for its own use of the change.
    std::future<void> priming;
    if (&job == all_groups_.back().back())
      priming =
          std::async(std::launch::async, [&, runs = runs_to_time(all_groups_)] { servers_.prime(runs); });
    const bool checks_outputs = job.cell.settings.outputs != Reaction::ignore;
    if (!has_timer) callers_.end();
    const bool second_call_differs =
        checks_outputs && !job.cell.call.holds_graph && (!has_timer || differs_on_changed_inputs(job));
    measure_memory(job);
    if (checks_outputs) compare_outputs(job, second_call_differs);
    if (job.is_runnable()) compare_compilation(job, first_seconds);
  }

  [[nodiscard]] std::optional<std::string> input_change() const {
    return find_input_change(callers_.seen.base.inputs_before, callers_.seen.head.inputs_before);
  }

  /// Tries head's `run` on what base's make_inputs gives. False if the row stays incomparable.
  bool take_inputs_of_base(Job& job) {
    callers_.end();
    try {
      const Observation again = fresh_observer(job, facts_.seed, servers_)(Side::base, {}, {});
      job.has_random_shapes =
          find_input_change(callers_.seen.base.inputs_before, again.inputs_before).has_value();
    } catch (const WorkerFailed&) {
      return false;
    }
    if (job.has_random_shapes || job.stands_in_for || job.cell.suite || !is_edited(job, workspace_))
      return false;
    job.cell.head_inputs_from = lend_version(Side::base, job, workspace_);
    callers_.call(job);
    if (callers_.failures.base || callers_.failures.head || input_change()) {
      callers_.end();
      job.cell.head_inputs_from.clear();
      return false;
    }
    job.row.notes.emplace_back(
        "The change edits the inputs, so both sides ran on those of base's `make_inputs`.");
    return true;
  }

  /// A new folder may hold a whole new kernel, which would then be compared with itself.
  [[nodiscard]] bool ran_only_lent_code(const Job& job) const {
    if (job.lent_folder.empty()) return false;
    const OriginRules& rules = workspace_.origin_rules.base;
    bool used_helper = false;
    for (const auto& [name, file] : callers_[Side::base].origins.modules) {
      if (!is_within_any(file, rules.own_folders) || file == rules.snapshot / job.path.base) continue;
      if (!is_within(file, rules.snapshot / job.lent_folder)) return false;
      used_helper = true;
    }
    return used_helper;
  }

  void learn_preparation(Job& job) const {
    std::set<std::string> reset;
    for (const Side side : both_sides) {
      reset.merge(callers_.seen[side].written());
      reset.insert(callers_.seen[side].use.changed.begin(), callers_.seen[side].use.changed.end());
    }
    const bool has_before_call =
        callers_[Side::base].worker->has_before_call() || callers_[Side::head].worker->has_before_call();
    job.preparation = {.reset = {reset.begin(), reset.end()},
                       .call_by_call = !reset.empty() || has_before_call,
                       .drives = callers_.seen.base.facts.is_put_off || callers_.seen.head.facts.is_put_off};
    for (const std::string& path : callers_.seen.base.use.used_up.empty() ? callers_.seen.head.use.used_up
                                                                          : callers_.seen.base.use.used_up) {
      job.row.gaps.push_back(
          {Claim::same_work, fmt::format("`{}` is an iterator that the first call uses up, so the timed "
                                         "calls have no work. Pass a list.",
                                         path)});
    }
    // Base's autocast alone counts: head must not be excused by the precision that it gave up.
    job.precision = std::min(from_name<Storage>(job.cell.configuration.dtype).value(),
                             callers_.seen.base.facts.autocast.value_or(Storage::float64));
    const Configuration& row = job.cell.configuration;
    job.needs_whole_machine =
        row.device == Device::cuda || row.threads > 1 ||
        std::max(callers_[Side::base].worker->peak_memory_growth(),
                 callers_[Side::head].worker->peak_memory_growth()) > most_bytes_beside_other_pairs;
  }

  /// If base fails, it only objects to the new values.
  bool differs_on_changed_inputs(const Job& job) {
    const Values changed = change_inputs(callers_.seen.base.inputs_before, callers_.other_inputs.base);
    callers_.other_inputs = {};
    Sides<Observation> second;
    Sides<bool> has_failed;
    on_both_sides([&](Side side) {
      try {
        second[side] =
            observe_changed(*callers_[side].worker, callers_.seen[side], changed, &job.preparation.reset);
      } catch (const WorkerFailed&) {
        has_failed[side] = true;
      }
    });
    if (!has_failed.base && !has_failed.head) return !match_plainly(second, tolerance_of(job));
    callers_.end();
    return !has_failed.base;
  }

  /// Frees the inputs afterwards.
  void read_memory_and_kernels(Job& job) {
    const bool is_wanted = job.cell.settings.memory != Reaction::ignore && job.baseline_runtime.empty();
    Sides<BytesByPlace> peaks;
    Sides<std::vector<Kernel>> kernels;
    on_both_sides([&](Side side) {
      if (is_wanted) peaks[side] = callers_[side].worker->measure_memory(job.preparation.drives);
      if (job.compares_kernels()) kernels[side] = callers_[side].worker->list_kernels(job.preparation.drives);
      callers_[side].worker->release_inputs();
    });
    job.row.kernel_changes = compare_kernels(std::move(kernels));
    job.row.memory.clear();
    for (const auto& [place, bytes] : peaks.head) {
      if (peaks.base.contains(place))
        job.row.memory.push_back({place, {peaks.base[place], bytes}, job.cell.settings.memory_band});
    }
  }

  /// A workload that fails here is left to fail in a timed pair, which can tell whose fault that is.
  void measure_memory(Job& job) {
    try {
      if (callers_[Side::head].worker) {
        read_memory_and_kernels(job);
        if (!job.row.uses_more_memory()) return;
      }
      // It may be only that head compiled what base found in a cache.
      callers_.restart_unwatched(job);
      on_both_sides([&](Side side) {
        ForkedWorker& worker = *callers_[side].worker;
        worker.make_inputs(job.cell);
        worker.before_call();
        worker.call();
      });
      read_memory_and_kernels(job);
      if (callers_.watch_change()) callers_.end();
    } catch (const WorkerFailed&) {
      job.row.memory.clear();
      callers_.end();
    }
  }

  [[nodiscard]] bool have_other_weights() const {
    return std::ranges::any_of(callers_.seen.head.inputs_before.all(), [&](const Value& value) {
      const Value* twin = callers_.seen.base.inputs_before.find(value.path);
      return value.is_weight && !value.is_gradient() && twin != nullptr && !are_equal(value, twin);
    });
  }

  void compare_outputs(Job& job, bool second_call_differs) {
    job.matched_plainly = match_plainly(callers_.seen, tolerance_of(job));
    if (!job.matched_plainly || second_call_differs) callers_.end();
    try {
      OutputCheck check =
          check_outputs(callers_.seen, tolerance_of(job), fresh_observer(job, facts_.seed, servers_));
      if (check.outputs == Outputs::differ && job.cell.call.holds_graph && have_other_weights())
        check = {Outputs::unchecked,
                 "the sides drew different weights for the forward pass, which has run already"};
      job.row.outputs = check.outputs;
      job.row.outputs_cause = std::move(check.cause);
      job.row.notes.insert(job.row.notes.end(), check.notes.begin(), check.notes.end());
    } catch (const WorkerFailed& failed) {
      Failures failures;
      failures[failed.side] = failed.failure;
      return investigate_failures(job, failures, 1, facts_.seed, servers_);
    }
    callers_.seen = {};
    if (second_call_differs && job.row.outputs == Outputs::match)
      check_later_outputs(job, {.call = Scene::Call::changed, .draws_again = callers_.draws_again},
                          facts_.seed, servers_);
  }

  /// Only code that is compiled as it runs makes its users wait. One row stands for the others of its file.
  void compare_compilation(Job& job, const Sides<double>& first_seconds) {
    const bool compiles = callers_[Side::base].origins.modules.contains("triton") ||
                          callers_[Side::head].origins.modules.contains("triton") ||
                          job.cell.configuration.runtime == "torch_compile";
    if (!compiles || !job.baseline_runtime.empty() ||
        !Cost{CostKind::compilation, first_seconds}.is_much_worse() ||
        std::exchange(has_compared_compilation_, true))
      return;
    callers_.end();
    if (const auto cost = measure_compilation(job, first_seconds, facts_.seed, servers_))
      job.row.costs.push_back(*cost);
  }

  const JobGroup& group_;
  const std::vector<JobGroup>& all_groups_;
  const Workspace& workspace_;
  Servers& servers_;
  RunFacts& facts_;
  Callers callers_;
  bool has_compared_compilation_ = false;
};

}  // namespace

bool choose_device_timer(Job& job, std::initializer_list<ForkedWorker*> workers, RunFacts& facts) {
  RowSettings& settings = job.cell.settings;
  if (settings.metrics.front().name != MetricName::device_time || settings.device_timer != Clock::cupti)
    return true;
  try {
    for (ForkedWorker* worker : workers) {
      if (worker != nullptr) worker->open_cupti();
    }
    return true;
  } catch (const WorkerFailed& failed) {
    settings.device_timer = Clock::cuda_events;
    facts.warn(
        fmt::format("CUPTI is unavailable ({}), so device time comes from CUDA events, which are noisier "
                    "and see only the default stream.",
                    failed.failure.cause));
    return false;
  }
}

void make_first_calls(const std::vector<JobGroup>& groups, const Workspace& workspace,
                      const std::optional<ChangeMap>& change, Servers& servers, RunFacts& facts,
                      Progress& progress) {
  servers.prime(runs_to_time(groups));  // Only suites know their pauses yet.
  for (const JobGroup& group : groups) {
    if (group.front()->is_invoked()) continue;
    FirstCalls calls(group, groups, workspace, change, servers, facts);
    for (Job* job : group) {
      progress.update(job->cell.configuration.key());
      calls.check(*job);
    }
  }
  servers.prime(runs_to_time(groups));
}

}  // namespace kernel_gate
