#include "gate/pipeline/sampling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "gate/measure/slowed_timer.hpp"
#include "gate/pipeline/failures.hpp"
#include "gate/pipeline/on_both_sides.hpp"
#include "gate/system/machine.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

using statistics::NextStep;
using Workers = Sides<std::unique_ptr<ForkedWorker>>;

// A verdict and its confirmation take nine pairs.
constexpr std::size_t default_pairs_a_row = 12;
constexpr double default_affordable_seconds_a_side = 12;
// The launching thread, and one for the driver's, CUPTI's and autograd's.
constexpr std::size_t least_cores_for_gpu = 2;

Clock clock_for(MetricName metric, const Cell& cell) {
  if (metric == MetricName::device_time) return cell.settings.device_timer;
  if (cell.configuration.device == Device::cuda) return Clock::synchronised_wall_time;
  return cell.configuration.threads == 1 && own_time_is_measurable() ? Clock::own_time : Clock::wall_time;
}

/// Holds both sides on the same cores. The gate joins them: it then never wakes a sleeping core.
class Confinement {
 public:
  Confinement(const Workers& workers, const Configuration& row)
      : workers_(workers), everywhere_(allowed_cores()) {
    const auto threads = static_cast<std::size_t>(row.threads);
    move_to(choose_cores(row.device == Device::cuda ? std::max(threads, least_cores_for_gpu) : threads));
  }
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement() { move_to(everywhere_); }

 private:
  void move_to(const Cores& cores) {
    for (const Side side : both_sides) workers_[side]->pin(cores);
    pin_thread(0, cores);
  }

  const Workers& workers_;
  Cores everywhere_;
};

class Sampling {
 public:
  Sampling(const std::vector<JobGroup>& groups, std::size_t comparisons_elsewhere,
           const SamplingOptions& options, Servers& servers, Report& report, Progress& progress)
      : groups_(groups),
        budget_(options.budget),
        injected_slowdown_(options.injected_slowdown),
        servers_(servers),
        report_(report),
        progress_(progress),
        random_(report.seed) {
    std::size_t comparisons = 0;
    for (const JobGroup& group : groups) {
      jobs_.insert(jobs_.end(), group.begin(), group.end());
      for (const Job* job : group) comparisons += job->cell.settings.metrics.size();
    }
    // Both sides' floors on calls may take two thirds of a budget.
    const double affordable = budget_ ? *budget_ / std::max(1.0, static_cast<double>(comparisons)) / 3
                                      : default_affordable_seconds_a_side;
    for (Job* job : jobs_) {
      for (const auto& [name, thresholds] : job->cell.settings.metrics) {
        job->row.metrics.push_back({.name = name,
                                    .clock = clock_for(name, job->cell),
                                    .thresholds = thresholds,
                                    .comparisons = comparisons + comparisons_elsewhere});
        samplers_.emplace(std::pair(job, name), PairSampler(job->row.metrics.back().clock, affordable));
      }
    }
  }

  void run() {
    while (count_undecided() > 0 && has_time()) {
      if (std::exchange(needs_fresh_servers_, false)) {
        progress_.update("restarting, to confirm a slowdown on fresh processes");
        servers_.restart();
        pairs_since_restart_.clear();
      }
      const double share = fair_share();
      for (const JobGroup& group : groups_) sample_group(group, share);
      if (!budget_) budget_ = default_budget();
    }
    report_.budget_seconds = budget_.value_or(least_default_budget_seconds);
    for (Job* job : jobs_) note_caveats(job->row);
  }

 private:
  [[nodiscard]] bool has_time() const { return !budget_ || spent_ < *budget_; }

  [[nodiscard]] double default_budget() const {
    double budget = 0;
    for (const Job* job : jobs_)
      budget += std::max(default_budget_seconds_a_row, default_pairs_a_row * job->row.sampling_seconds);
    return std::ceil(std::max(budget, least_default_budget_seconds));
  }

  [[nodiscard]] statistics::Assessment assess(const Metric& metric) const {
    return statistics::assess(metric.evidence(), metric.thresholds);
  }

  [[nodiscard]] bool is_undecided(const Job& job) const {
    bool wants_more = false;
    for (const Metric& metric : job.row.metrics) {
      const statistics::Assessment assessment = assess(metric);
      if (assessment.blocks) return false;
      wants_more = wants_more || assessment.next != NextStep::stop;
    }
    return wants_more;
  }

  [[nodiscard]] std::ptrdiff_t count_undecided() const {
    return std::ranges::count_if(jobs_, [&](const Job* job) { return is_undecided(*job); });
  }

  /// The seconds past which a row waits for cheaper ones, so that a costly row cannot use their budget up.
  [[nodiscard]] double fair_share() const {
    double least = std::numeric_limits<double>::infinity();
    for (const Job* job : jobs_) {
      if (is_undecided(*job)) least = std::min(least, job->row.sampling_seconds);
    }
    return 2 * least;
  }

  void sample_group(JobGroup group, double share) {
    const auto can_wait = [&](const Row& row) {
      const auto has_had_its_turn = [](const Metric& metric) {
        return metric.samples.size() >= default_pairs_a_row;
      };
      return row.sampling_seconds > share && std::ranges::any_of(row.metrics, has_had_its_turn);
    };
    std::erase_if(group, [&](const Job* job) { return !is_undecided(*job) || can_wait(job->row); });
    // What a row leaves in the allocator must not always meet the same next row.
    std::ranges::shuffle(group, random_);
    Workers workers;
    std::uint32_t seed = 0;
    for (Job* job : group) {
      if (!has_time()) return;
      const Stopwatch pair;
      try {
        if (!workers.base) {
          // Alike on both sides, and new for each pair, or a stall that is drawn at random would repeat its
          // luck.
          seed = static_cast<std::uint32_t>(random_());
          start_workers(workers, *job, seed);
        }
        sample_row(*job, workers);
        if (job == group.back()) end_workers(workers);
      } catch (const WorkerFailed& failed) {
        const std::int64_t calls = workers[failed.side]->calls_made() + 1;
        end_workers(workers);
        Failures failures;
        failures[failed.side] = failed.failure;
        investigate_failures(*job, failures, calls, seed, servers_);
        continue;  // A timeout must not cost the other rows their budget.
      }
      job->row.sampling_seconds += pair.seconds();
      spent_ += pair.seconds();
      show_progress();
    }
  }

  void start_workers(Workers& workers, const Job& job, std::uint32_t seed) {
    on_both_sides([&](Side side) {
      workers[side] = servers_.fork_worker(side, job.cell.configuration.runtime, seed);
      workers[side]->load(job.path[side], job.cell, seed, WatchFiles::no);
    });
  }

  static void end_workers(Workers& workers) {
    on_both_sides([&](Side side) { workers[side].reset(); });
  }

  void sample_row(Job& job, const Workers& workers) {
    on_both_sides([&](Side side) {
      workers[side]->make_inputs(job.cell);
      workers[side]->prepare_timing(job.preparation);
      if (job.row.metrics.front().clock == Clock::cupti) workers[side]->open_cupti();
    });
    const Confinement confinement(workers, job.cell.configuration);
    for (Metric& metric : job.row.metrics) {
      if (assess(metric).next != NextStep::stop) sample_metric(job, metric, workers);
    }
    if (job.cell.configuration.device == Device::cuda) {
      if (auto state = workers.head->gpu_state()) job.row.gpu_states.push_back(std::move(*state));
      drop_idle_device_time(job);
    }
  }

  void sample_metric(const Job& job, Metric& metric, const Workers& workers) {
    PairSampler& sampler = samplers_.at({&job, metric.name});
    SlowedTimer head(*workers.head, injected_slowdown_);
    metric.samples.push_back(sampler.sample({workers.base.get(), &head}, random_));
    metric.calls_wanted = sampler.calls_wanted();
    const std::size_t on_these_servers = ++pairs_since_restart_[&metric];
    if (is_idle(metric.samples.back()) || assess(metric).next != NextStep::start_confirmation) return;
    metric.confirm_from = metric.samples.size();
    // Servers that gave less than half of the evidence so far cannot be its cause.
    needs_fresh_servers_ = needs_fresh_servers_ || 2 * on_these_servers >= metric.samples.size();
  }

  static bool is_idle(const Sample& sample) { return sample.mean.base <= 0 || sample.mean.head <= 0; }

  void drop_idle_device_time(Job& job) {
    const Metric& first = job.row.metrics.front();
    if (first.name != MetricName::device_time || !is_idle(first.samples.back())) return;
    const std::string cause = fmt::format(
        "`{}` ran nothing on the GPU at {}, so it has no device time. If it is meant for the CPU, set "
        "`device: cpu`",
        job.path.head, first.samples.back().mean.head <= 0 ? "head" : "base");
    job.row.metrics.erase(job.row.metrics.begin());
    if (job.row.metrics.empty()) {
      job.give_up(Status::unsupported, cause);
    } else {
      report_.warn(cause + ".");
    }
  }

  static void note_caveats(Row& row) {
    const auto short_of_calls = std::ranges::find_if(row.metrics, [](const Metric& metric) {
      return !metric.samples.empty() && metric.samples.front().calls < calls_in_long_pair;
    });
    if (short_of_calls != row.metrics.end()) {
      row.notes.push_back(
          fmt::format("Calls are slow, so a process made only {} in a row; a stall that comes less often may "
                      "have been missed.",
                      short_of_calls->samples.front().calls));
    }
    const auto throttled = std::ranges::find_if(
        row.gpu_states, [](const GpuState& state) { return !state.throttled_by.empty(); });
    if (throttled != row.gpu_states.end()) {
      row.notes.push_back(fmt::format("The GPU was throttled ({}) to {} MHz, for both sides.",
                                      fmt::join(throttled->throttled_by, ", "), throttled->sm_clock_mhz));
    }
  }

  void show_progress() const {
    const auto decided = std::ssize(jobs_) - count_undecided();
    progress_.update(fmt::format("{} of {} decided, {:.0f} s{}", decided, jobs_.size(), spent_,
                                 budget_ ? fmt::format(" of at most {:.0f} s", *budget_) : ""));
  }

  const std::vector<JobGroup>& groups_;
  std::vector<Job*> jobs_;
  std::optional<double> budget_;
  double injected_slowdown_;
  Servers& servers_;
  Report& report_;
  Progress& progress_;
  Random random_;
  std::map<std::pair<const Job*, MetricName>, PairSampler> samplers_;
  std::map<const Metric*, std::size_t> pairs_since_restart_;
  double spent_ = 0;
  bool needs_fresh_servers_ = false;
};

}  // namespace

void sample_until_decided(Plan& plan, const SamplingOptions& options, Servers& servers, Report& report,
                          Progress& progress) {
  const std::vector<JobGroup> groups = plan.groups();
  Sampling(groups, plan.comparisons_elsewhere, options, servers, report, progress).run();
}

}  // namespace kernel_gate
