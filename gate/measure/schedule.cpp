#include "gate/measure/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kernel_gate {
namespace {

using statistics::NextStep;

// A verdict and its confirmation take nine pairs.
constexpr std::size_t default_pairs_a_row = 12;
constexpr double default_affordable_seconds_a_side = 12;
constexpr double brief_seconds_a_row = 6;
// A suspected slowdown is worth more time than a pass.
constexpr double overtime_factor = 2;

bool is_suspect(const Job& job) {
  return std::ranges::any_of(job.row.metrics,
                             [](const Readings& metric) { return metric.assess().awaits_confirmation; });
}

/// Its pairs then get none of the savings of a quick start, so that no failure can rest on those.
bool is_confirming(const Job& job) {
  return std::ranges::any_of(job.row.metrics,
                             [](const Readings& metric) { return metric.confirm_from.has_value(); });
}

std::size_t count_pairs(const Job& job) {
  std::size_t pairs = 0;
  for (const Readings& metric : job.row.metrics) pairs = std::max(pairs, metric.samples.size());
  return pairs;
}

/// What a row can count on under the default budget.
std::size_t assured_pairs(const Job& job) {
  std::size_t pairs = default_pairs_a_row;
  for (const Readings& metric : job.row.metrics)
    pairs = std::max(pairs, metric.pairs_wanted + statistics::spare_pairs_for_pass);
  return pairs;
}

/// Whether a slowdown has yet to get the fewest pairs that could confirm it.
bool has_just_become_suspect(const Job& job) {
  return std::ranges::any_of(job.row.metrics, [](const Readings& metric) {
    return metric.assess().awaits_confirmation &&
           metric.samples.size() < metric.confirm_from.value_or(0) + statistics::pairs_for_confirmation;
  });
}

/// Where that cannot be told, a few.
std::size_t pairs_before_decision(const Job& job, const Timing& timing) {
  const std::size_t pairs = count_pairs(job);
  std::size_t earliest = statistics::pairs_for_verdict;
  if (pairs >= earliest) earliest = std::max(job.row.metrics.front().pairs_wanted, timing.least_pairs);
  return std::min(earliest > pairs ? earliest - pairs : statistics::pairs_for_confirmation,
                  timing.most_pairs - pairs);
}

/// Whether the pairs that a pass needs anyway would settle the row even if each were much noisier. Near the
/// band's edge, a briefer pair could miss a cost that comes only in some calls.
bool has_precision_to_spare(const Readings& metric) {
  constexpr std::size_t least_pairs = 3;
  if (metric.samples.size() < least_pairs || metric.pairs_wanted < statistics::pairs_for_pass) return false;
  const statistics::Posterior posterior = *metric.evidence().posterior();
  const double spread = posterior.scale * std::sqrt(static_cast<double>(metric.samples.size()));
  return std::abs(posterior.centre) + spread < std::log1p(metric.thresholds.band);
}

bool is_within_margin(const Readings& metric, double margin) {
  const double band = metric.thresholds.band + margin;
  return margin > 0 &&
         statistics::assess(metric.evidence(), {band, band, metric.thresholds.probability}).finding ==
             statistics::Finding::equivalent;
}

void note_kept_memory(RowFacts& row, const Sides<BytesByPlace>& kept) {
  for (PeakMemory& peak : row.memory) {
    for (const Side side : both_sides)
      peak.kept_bytes[side] = kept[side].contains(peak.place) ? kept[side].at(peak.place) : 0;
  }
}

}  // namespace

Schedule::Schedule(std::vector<JobGroup> groups, const Timing& timing, int lanes, std::uint32_t seed,
                   std::size_t most_at_once)
    : groups_(std::move(groups)),
      timing_(timing),
      budget_(timing.budget),
      lanes_(lanes),
      most_at_once_(most_at_once),
      random_(seed) {
  double metrics = 0;
  for (const JobGroup& group : groups_) {
    for (const Job* job : group) metrics += static_cast<double>(job->row.metrics.size());
  }
  // Both sides' floors on calls may take two thirds of a budget.
  const double affordable =
      std::min(timing.most_seconds_for_stalls,
               budget_ ? *budget_ / std::max(1.0, metrics) / 3 : default_affordable_seconds_a_side);
  for (const JobGroup& group : groups_) {
    for (const Job* job : group) {
      History& history = histories_[job];
      history.group = &group;
      for (const Readings& metric : job->row.metrics) {
        const Readings& last = job->row.metrics.back();
        const LongRun long_run{job->cell.settings.long_run, metric.thresholds.band,
                               &metric == &last ? 0 : last.thresholds.band};
        history.samplers.emplace(metric.name, PairSampler(metric.clock, affordable, long_run));
      }
    }
  }
}

std::optional<Turn> Schedule::start_turn() {
  if (is_one_alone_ || (!repeats_.empty() && running_ > 0)) return std::nullopt;
  std::optional<Turn> turn;
  if (!repeats_.empty()) {
    turn = std::move(repeats_.front());
    repeats_.pop_front();
  } else {
    turn = take_from_round();
  }
  if (!turn && round_.empty()) {
    for (const JobGroup& group : groups_) round_.push_back(&group);
    share_ = fair_share();
    turn = take_from_round();
  }
  if (!turn) return std::nullopt;
  turn->servers = servers_;
  for (Turn& follower : turn->followers) follower.servers = servers_;
  for (const Job* job : turn->jobs) {
    histories_.at(job).is_in_a_first_turn = count_pairs(*job) == 0;
    histories_.at(job).awaits_new_turn = false;
  }
  is_one_alone_ = turn->is_alone;
  ++running_;
  return turn;
}

std::optional<Turn> Schedule::take_from_round() {
  for (; !round_.empty(); round_.pop_front()) {
    Turn turn{.jobs = ready_jobs(*round_.front(), share_)};
    if (turn.jobs.empty()) continue;
    turn.is_alone = lanes_ == 1 || std::ranges::any_of(turn.jobs, &Job::needs_whole_machine);
    if (turn.is_alone && running_ > 0) return std::nullopt;
    round_.pop_front();
    if (turn.is_alone) turn.followers.assign(pairs_to_start(turn.jobs) - 1, Turn{.jobs = turn.jobs});
    draw_order_and_seed(turn);
    for (Turn& follower : turn.followers) draw_order_and_seed(follower);
    return turn;
  }
  return std::nullopt;
}

void Schedule::draw_order_and_seed(Turn& turn) {
  // What a row leaves in the allocator must not always meet the same next row. A suite has its own order.
  if (!turn.jobs.front()->cell.suite) std::ranges::shuffle(turn.jobs, random_);
  turn.seed = static_cast<std::uint32_t>(random_());
}

/// No more than come before any row could be decided, since a pair that is started in vain is not free.
std::size_t Schedule::pairs_to_start(const JobGroup& jobs) const {
  std::size_t count = most_at_once_;
  for (const Job* job : jobs) {
    count = std::min({count, is_confirming(*job) || job->needs_own_process ? 1 : job->pairs_at_once,
                      pairs_before_decision(*job, timing_)});
  }
  return count;
}

JobGroup Schedule::ready_jobs(JobGroup group, double share) const {
  std::erase_if(group, [&](const Job* job) {
    const History& history = histories_.at(job);
    const bool can_wait = job->row.sampling_seconds > share && count_pairs(*job) >= assured_pairs(*job);
    return history.is_in_a_first_turn || history.awaits_restart || can_wait || !wants_pair(*job);
  });
  return group;
}

/// The seconds past which a row waits for cheaper ones, so that a costly row cannot use their budget up.
double Schedule::fair_share() const {
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [job, history] : histories_) {
    if (wants_pair(*job)) least = std::min(least, job->row.sampling_seconds);
  }
  return 2 * least;
}

bool Schedule::wants_sample(const Job& job, const Readings& metric) const {
  if (metric.samples.size() < timing_.least_pairs) return true;
  const statistics::Assessment assessment = metric.assess();
  const bool is_awaited = timing_.awaits_all_metrics || assessment.awaits_confirmation ||
                          job.row.metrics.front().assess().next != NextStep::stop;
  return is_awaited && assessment.next != NextStep::stop;
}

bool Schedule::is_undecided(const Job& job) const {
  const std::vector<Readings>& metrics = job.row.metrics;
  return std::ranges::any_of(metrics, [&](const Readings& metric) { return wants_sample(job, metric); }) &&
         std::ranges::none_of(metrics, [](const Readings& metric) { return metric.assess().blocks; });
}

bool Schedule::wants_pair(const Job& job) const {
  if (!is_undecided(job) || count_pairs(job) >= timing_.most_pairs) return false;
  const auto is_settled = [&](const Readings& metric) { return is_within_margin(metric, timing_.margin); };
  if (std::ranges::all_of(job.row.metrics, is_settled)) return false;
  if (has_just_become_suspect(job)) return true;
  if (timing_.outlasts_budget && count_pairs(job) < statistics::pairs_for_verdict) return true;
  if (has_failure_ && timing_.hurries_after_failure && count_pairs(job) >= assured_pairs(job)) return false;
  if (!budget_ || spent_ < *budget_) return true;
  return !timing_.budget && spent_ < overtime_factor * *budget_ &&
         (is_suspect(job) || count_pairs(job) < job.row.metrics.front().pairs_wanted);
}

void Schedule::end_turn(const Turn& turn) {
  for (const Job* job : turn.jobs) histories_.at(job).is_in_a_first_turn = false;
  is_one_alone_ = false;
  --running_;
  set_default_budget();
}

void Schedule::repeat_alone(Turn turn, std::vector<RowPair> pairs) {
  turn.repeated = std::move(pairs);
  turn.followers.clear();
  for (Job* job : turn.jobs) {
    job->needs_whole_machine = true;
    job->pairs_at_once = 1;
    histories_.at(job).has_failed_beside_another = true;
  }
  turn.is_alone = true;
  repeats_.push_back(std::move(turn));
}

std::optional<RowPair> Schedule::start_pair(Job& job) const {
  if (!wants_pair(job) || histories_.at(&job).awaits_new_turn) return std::nullopt;
  RowPair pair{.job = &job, .is_first = count_pairs(job) == 0, .is_confirming = is_confirming(job)};
  for (const Readings& metric : job.row.metrics) {
    if (!wants_sample(job, metric)) continue;
    pair.measurements.push_back({metric.name, histories_.at(&job).samplers.at(metric.name)});
    // A history needs the precision.
    if (timing_.least_pairs == 0 && has_precision_to_spare(metric))
      pair.measurements.back().sampler.keep_brief();
  }
  pair.has_one_stream = std::ranges::all_of(*histories_.at(&job).group, [&](const Job* each) {
    return !is_undecided(*each) || (histories_.at(each).has_one_stream && !is_confirming(*each));
  });
  return pair;
}

void Schedule::record(const Turn& turn, const RowPair& pair) {
  charge(pair.started, pair.ended);
  MeasuredRow& row = pair.job->row;
  History& history = histories_.at(pair.job);
  row.sampling_seconds += (pair.ended - pair.started) / (turn.is_alone ? 1 : lanes_);
  history.pair_seconds.push_back(pair.ended - pair.started);
  for (const Side side : both_sides) pair.job->start_seconds[side].push_back(pair.start_seconds[side]);
  if (pair.late_mismatch) pair.job->late_mismatch = pair.late_mismatch;
  if (pair.gpu_state) row.gpu_states.push_back(*pair.gpu_state);
  if (pair.is_first) history.has_one_stream = pair.has_one_stream;
  if (pair.is_first) note_kept_memory(row, pair.measurements.front().sampler.kept_memory());
  if (pair.is_first && !history.has_failed_beside_another) pair.job->pairs_at_once = pair.pairs_at_once;
  history.is_in_a_first_turn = false;
  history.pairs_on_these_servers += turn.servers == servers_ ? 1 : 0;

  for (const RowPair::Measurement& measured : pair.measurements) {
    const auto metric = std::ranges::find(row.metrics, measured.metric, &Readings::name);
    if (metric == row.metrics.end()) continue;
    history.samplers.at(measured.metric).learn_from(measured.sampler);
    metric->samples.push_back(measured.sample);
    if (!pair.job->is_invoked()) metric->calls_wanted = history.samplers.at(measured.metric).calls_wanted();
    const std::size_t pairs = metric->samples.size();
    if (metric->confirm_from && turn.servers < history.first_fresh_servers) metric->confirm_from = pairs;
    const statistics::Assessment assessment = metric->assess();
    has_failure_ = has_failure_ || assessment.blocks;
    if (assessment.next != NextStep::start_confirmation) continue;
    metric->confirm_from = pairs;
    history.awaits_new_turn = true;
    // Servers that gave less than half of the evidence so far cannot be its cause.
    history.awaits_restart = history.awaits_restart || 2 * history.pairs_on_these_servers >= pairs;
    history.first_fresh_servers = servers_ + (history.awaits_restart ? 1 : 0);
  }
}

void Schedule::charge(double started, double ended) {
  for (; !charged_.empty() && charged_.back().second >= started; charged_.pop_back()) {
    const auto [from, to] = charged_.back();
    started = std::min(started, from);
    ended = std::max(ended, to);
    spent_ -= to - from;
  }
  charged_.emplace_back(started, ended);
  spent_ += ended - started;
}

bool Schedule::start_restart() {
  // The round is finished first, so that one restart serves all of its rows.
  const auto is_due = [&](const JobGroup* group) { return !ready_jobs(*group, share_).empty(); };
  if (is_restarting_ || is_one_alone_ || std::ranges::any_of(round_, is_due)) return false;
  is_restarting_ = std::ranges::any_of(
      histories_, [&](const auto& entry) { return entry.second.awaits_restart && wants_pair(*entry.first); });
  running_ += is_restarting_ ? 1 : 0;
  return is_restarting_;
}

void Schedule::end_restart() {
  for (auto& [job, history] : histories_) {
    history.awaits_restart = false;
    history.pairs_on_these_servers = 0;
  }
  is_restarting_ = false;
  ++servers_;
  --running_;
}

void Schedule::set_default_budget() {
  if (budget_) return;
  double budget = 0;
  for (const auto& [job, history] : histories_) {
    // The first pair is the long run, and says little about the others.
    const std::vector<double>& seconds = history.pair_seconds;
    if (job->is_runnable() && seconds.size() < 2) return;
    const double expected =
        seconds.size() < 2 ? 0 : seconds[0] + static_cast<double>(assured_pairs(*job) - 1) * seconds[1];
    budget += std::max(timing_.is_brief ? brief_seconds_a_row : default_budget_seconds_a_row, expected);
  }
  budget_ = std::ceil(std::max(budget, timing_.is_brief ? 0 : least_default_budget_seconds));
}

std::size_t Schedule::count_decided() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(histories_, [&](const auto& entry) { return !is_undecided(*entry.first); }));
}

}  // namespace kernel_gate
