#include "gate/measure/sampling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <set>

#include "gate/judge/judge.hpp"
#include "gate/result/units.hpp"
#include "gate/system/affinity.hpp"
#include "gate/system/in_parallel.hpp"
#include "gate/system/machine.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

using Lock = std::unique_lock<std::mutex>;

Clock clock_for(MetricName metric, const Job& job) {
  if (job.is_invoked()) return job.benchmark.empty() ? Clock::wall_time : Clock::reported;
  return metric == MetricName::device_time ? job.cell.settings.device_timer : job.host_clock();
}

void add_metrics(const std::vector<JobGroup>& groups, const Roster& roster, bool earns_pass) {
  std::size_t comparisons = roster.comparisons_elsewhere;
  for (const JobGroup& group : groups) {
    for (const Job* job : group) comparisons += job->cell.settings.metrics.size();
  }
  for (const JobGroup& group : groups) {
    for (Job* job : group) {
      for (const auto& [name, thresholds] : job->cell.settings.metrics) {
        job->row.metrics.push_back({.name = name,
                                    .clock = clock_for(name, *job),
                                    .thresholds = thresholds,
                                    .comparisons = comparisons * roster.runners,
                                    .pairs_wanted = earns_pass ? job->cell.settings.min_pairs : 0});
      }
    }
  }
}

void note_throttling(RowFacts& row) {
  const auto throttled =
      std::ranges::find_if(row.gpu_states, [](const GpuState& state) { return !state.throttled_by.empty(); });
  if (throttled != row.gpu_states.end()) {
    row.notes.push_back(fmt::format("The GPU was throttled ({}) to {} MHz, for both sides.",
                                    fmt::join(throttled->throttled_by, ", "), throttled->sm_clock_mhz));
  }
}

std::string describe_verdict(const MeasuredRow& measured) {
  Measurements alone;
  alone.rows.push_back(measured);
  const Report report = judge({alone});
  const Row& row = report.rows.front();
  const auto& estimate = row.leading_metric()->estimate;
  return fmt::format("{:12}{:>8}  {}", name_of(row.verdict), estimate ? format_change(estimate->median) : "",
                     row.configuration.key());
}

std::size_t most_pairs_at_once(const Timing& timing) {
  constexpr std::size_t half_of_those_left_for_a_pass = 9;
  return timing.parallel == 1
             ? 1
             : std::clamp(allowed_cores().size(), std::size_t{2}, half_of_those_left_for_a_pass);
}

/// Native code often just exits when it cannot get memory or a thread.
bool speaks_of_exhaustion(const std::string& log) {
  return mentions_memory(log) || log.find("Resource temporarily unavailable") != std::string::npos;
}

/// One pair of processes of a turn.
struct Waiting {
  const Turn* turn = nullptr;
  std::unique_ptr<ProcessPair> processes;
  std::optional<RowPair> first_row;
};

/// Runs the schedule's turns, on one thread for each lane. The mutex guards the rows too.
class Sampling {
 public:
  Sampling(const std::vector<JobGroup>& groups, const Timing& timing, PairSource& source, RunFacts& facts,
           Progress& progress)
      : lanes_(own_time_is_measurable() && !timing.times_one_pair
                   ? std::min(timing.parallel, count_physical_cores())
                   : 1),
        schedule_(groups, timing, lanes_, facts.seed, most_pairs_at_once(timing)),
        source_(source),
        facts_(facts),
        progress_(progress) {
    for (const JobGroup& group : groups) rows_ += group.size();
  }

  void run() {
    std::vector<std::future<void>> lanes;
    lanes.reserve(static_cast<std::size_t>(lanes_));
    for (int lane = 0; lane < lanes_; ++lane)
      lanes.push_back(std::async(std::launch::async, [&] { run_lane(); }));
    for (std::future<void>& lane : lanes) lane.get();
    facts_.budget_seconds = schedule_.budget().value_or(least_default_budget_seconds);
  }

 private:
  void run_lane() {
    Lock lock(mutex_);
    try {
      while (!is_over_) {
        if (schedule_.start_restart()) {
          restart(lock);
        } else if (const auto turn = schedule_.start_turn()) {
          take_turn(*turn, lock);
        } else if (!schedule_.is_idle()) {
          changed_.wait(lock);
          continue;
        } else {
          is_over_ = true;
        }
        changed_.notify_all();
      }
    } catch (...) {
      if (!lock) lock.lock();
      is_over_ = true;
      changed_.notify_all();
      throw;
    }
  }

  void restart(Lock& lock) {
    progress_.update("restarting, to confirm a slowdown on fresh processes");
    lock.unlock();
    source_.restart();
    lock.lock();
    schedule_.end_restart();
  }

  void take_turn(const Turn& turn, Lock& lock) {
    const Cores everywhere = allowed_cores();
    const Cores core = turn.is_alone ? Cores{} : choose_cores(1, held_cores_);
    held_cores_.insert(held_cores_.end(), core.begin(), core.end());
    if (!core.empty()) pin_thread(0, core);

    std::vector<Waiting> batch;
    batch.push_back({&turn, source_.new_pair(turn.seed)});
    for (const Turn& follower : turn.followers) batch.push_back({&follower, source_.new_pair(follower.seed)});
    if (!turn.repeated.empty()) {
      repeat(turn, *batch.front().processes, lock);
    } else if (batch.size() == 1) {
      sample_rows(turn, *batch.front().processes, 0, lock);
    } else {
      sample_batch(batch, lock);
    }
    lock.unlock();
    batch.front().processes->end();
    pin_thread(0, everywhere);
    lock.lock();
    if (!core.empty()) std::erase(held_cores_, core.front());
    schedule_.end_turn(turn);
  }

  /// Starting and ending a pair can take far longer than timing it, and would disturb a pair that is being
  /// timed.
  void sample_batch(std::vector<Waiting>& batch, Lock& lock) {
    for (Waiting& each : batch) each.first_row = schedule_.start_pair(*each.turn->jobs.front());
    const auto at_once = [&](void (*action)(const Waiting&)) {
      lock.unlock();
      const double started = clock_.seconds();
      in_parallel(batch.size(), [&](std::size_t index) { action(batch[index]); });
      const double ended = clock_.seconds();
      lock.lock();
      schedule_.charge(started, ended);
      return (ended - started) / static_cast<double>(batch.size());
    };
    const double share =
        at_once([](const Waiting& each) { each.processes->start_ahead(each.first_row.value()); });
    for (const Waiting& each : batch) {
      if (!sample_rows(*each.turn, *each.processes, share, lock)) break;
    }
    at_once([](const Waiting& each) { each.processes->end(); });
  }

  /// `seconds_ahead` is the pair's share of its batch's start. False if it is to be repeated.
  bool sample_rows(const Turn& turn, ProcessPair& processes, double seconds_ahead, Lock& lock) {
    const bool is_in_batch = seconds_ahead > 0;
    const bool starts_beside_another = held_cores_.size() > 1;
    const std::size_t turns_at_start = ++turns_started_;
    std::vector<RowPair> started;
    for (Job* job : turn.jobs) {
      auto pair = is_over_ ? std::nullopt : schedule_.start_pair(*job);
      if (!pair) continue;
      started.push_back(*pair);
      std::optional<Mishap> mishap = sample(*pair, processes, job == turn.jobs.back() && !is_in_batch, lock);
      if (!mishap) {
        pair->started -= std::exchange(seconds_ahead, 0);
        record(turn, *pair);
      } else if (turn.is_alone && !is_in_batch) {
        source_.investigate(*job, *mishap, turn);
      } else {
        mishap->had_neighbour = is_in_batch || starts_beside_another || turns_started_ > turns_at_start;
        mishaps_.emplace(turn.seed, std::move(*mishap));
        schedule_.repeat_alone(turn, std::move(started));
        return false;
      }
    }
    return true;
  }

  /// Only a failure that a neighbour can explain is forgiven if it does not come again.
  void repeat(const Turn& turn, ProcessPair& processes, Lock& lock) {
    const Mishap first = std::move(mishaps_.extract(turn.seed).mapped());
    Job& job = *turn.repeated.back().job;
    if (!job.is_runnable()) return;
    const Failure& failure = first.failed.failure;
    if (first.is_final || !first.had_neighbour || (failure.crashed && !speaks_of_exhaustion(failure.log)))
      return source_.investigate(job, first, turn);
    for (RowPair pair : turn.repeated) {
      if (!pair.job->is_runnable()) continue;
      if (const auto again = sample(pair, processes, false, lock)) {
        source_.investigate(*pair.job, *again, turn);
      } else if (pair.job == &job) {
        record(turn, pair);
        facts_.warn(
            fmt::format("`{}` failed beside another pair of processes, and not alone ({}). If its processes "
                        "share a file or a "
                        "port, set `parallel: 1`; if not, it fails now and then.",
                        job.path.head, first.failed.failure.cause));
      }
    }
  }

  /// A failed pair's time is not charged: a timeout must not cost the other rows their budget.
  std::optional<Mishap> sample(RowPair& pair, ProcessPair& processes, bool is_last, Lock& lock) {
    lock.unlock();
    pair.started = clock_.seconds();
    std::optional<Mishap> mishap = processes.sample(pair);
    if (mishap || is_last || pair.job->needs_own_process) processes.end();
    pair.ended = clock_.seconds();
    lock.lock();
    return mishap;
  }

  void record(const Turn& turn, const RowPair& pair) {
    drop_idle_device_time(pair);
    schedule_.record(turn, pair);
    if (pair.job->is_runnable() && !schedule_.is_undecided(*pair.job) && announced_.insert(pair.job).second)
      progress_.announce(describe_verdict(pair.job->row));
    show_progress();
    changed_.notify_all();
  }

  void drop_idle_device_time(const RowPair& pair) {
    const auto& [metric, sampler, sample] = pair.measurements.front();
    if (metric != MetricName::device_time || (sample.mean.base > 0 && sample.mean.head > 0)) return;
    Job& job = *pair.job;
    const std::string cause = fmt::format(
        "`{}` ran nothing on the GPU at {}, so it has no device time. If it is meant for the CPU, set "
        "`device: cpu`",
        job.path.head, sample.mean.head <= 0 ? "head" : "base");
    job.row.metrics.erase(job.row.metrics.begin());
    if (job.row.metrics.empty()) {
      job.give_up(Status::unsupported, cause);
    } else {
      facts_.warn(cause + ".");
    }
  }

  void show_progress() const {
    const auto budget = schedule_.budget();
    progress_.update(fmt::format("{} of {} decided, {:.0f} s{}", schedule_.count_decided(), rows_,
                                 schedule_.spent(), budget ? fmt::format(" of {:.0f} s", *budget) : ""));
  }

  int lanes_;
  Schedule schedule_;
  PairSource& source_;
  RunFacts& facts_;
  Progress& progress_;
  std::size_t rows_ = 0;
  Stopwatch clock_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_over_ = false;
  std::set<const Job*> announced_;
  Cores held_cores_;
  std::size_t turns_started_ = 0;
  std::multimap<std::uint32_t, Mishap> mishaps_;  ///< By the seed of the turn that is to be repeated.
};

}  // namespace

void sample_until_decided(Roster& roster, const Timing& timing, PairSource& source, RunFacts& facts,
                          Progress& progress) {
  const std::vector<JobGroup> groups = roster.groups();
  add_metrics(groups, roster, timing.earns_pass);
  Sampling(groups, timing, source, facts, progress).run();
  for (Job& job : roster.jobs) note_throttling(job.row);
}

}  // namespace kernel_gate
