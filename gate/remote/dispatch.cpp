#include "gate/remote/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <thread>

#include "gate/remote/attempt.hpp"
#include "gate/remote/job_board.hpp"

namespace kernel_gate::remote {
namespace {

/// A job that is no longer needed.
struct Unwanted {};

/// One runner's share of the work. Each slot has a thread, which starts a job whenever more attempts wait
/// than jobs are starting. A job takes one attempt after another, so a cluster with one free node gets
/// through too.
struct Pool {
  std::deque<Attempt> waiting;
  std::size_t starting = 0;
  std::size_t busy = 0;
  std::optional<Unreachable> problem;
  RunnerUse use;
};

void add_use(RunnerUse& use, const Session& session) {
  use.jobs += session.node().empty() ? 0 : 1;
  use.held_seconds += session.held_seconds();
  use.sent_bytes += session.sent_bytes();
}

class Dispatch {
 public:
  Dispatch(const std::vector<Task>& tasks, Progress& progress)
      : runners_(tasks.front().runners), shipment_(tasks.front(), progress), pools_(runners_.size()) {
    copying_seconds_ = running_.seconds();
    std::size_t hands = 0;
    for (const Task& task : tasks) {
      const Deal& deal = deals_.emplace_back(task, shipment_.workspace(), tasks.size());
      for (const Hand& hand : deal.hands()) pools_[hand.runner].waiting.emplace_back(deal, hand);
      hands += deal.hands().size();
    }
    board_.emplace(progress, hands == 1);
  }

  std::vector<Measurements> run() {
    {
      std::vector<std::pair<std::size_t, std::string>> slots;
      for (std::size_t runner = 0; runner < runners_.size(); ++runner) {
        std::vector<std::string> hosts = list_slots(runners_[runner]);
        if (runners_[runner].slurm) hosts.resize(std::min(hosts.size(), pools_[runner].waiting.size()));
        for (std::string& host : hosts) slots.emplace_back(runner, std::move(host));
      }
      std::vector<std::jthread> threads;
      for (const auto& slot : slots)
        threads.emplace_back([&] { serve_until_failure(slot.first, slot.second); });
    }
    if (failure_) std::rethrow_exception(failure_);
    for (std::size_t runner = 0; runner < runners_.size(); ++runner) give_up_on_rest(runner);
    std::vector<Measurements> results;
    for (const Deal& deal : deals_) results.push_back(conclude(deal));
    if (interrupted_ && results.size() == 1)
      throw Stopped<Measurements>{*interrupted_, std::move(results.front())};
    if (interrupted_) throw Interrupted{*interrupted_};
    return results;
  }

 private:
  void serve_until_failure(std::size_t runner, const std::string& host) {
    try {
      serve(runner, host);
    } catch (const Interrupted& interrupted) {
      change([&] { interrupted_ = interrupted; });
    } catch (const Unreachable& unreachable) {
      change([&] {
        pools_[runner].problem = unreachable;
        if (runners_[runner].hosts.size() > 1)
          notes_.push_back(fmt::format("Host `{}` is unreachable: {}.", host, unreachable.what()));
      });
    } catch (...) {
      change([&] { failure_ = failure_ ? failure_ : std::current_exception(); });
    }
  }

  void serve(std::size_t runner, const std::string& host) {
    Pool& pool = pools_[runner];
    JobBoard::Line line(*board_, runners_[runner].hosts.size() > 1 ? host : runners_[runner].name);
    for (int lost_starts = 0; const auto demand = await_need(runner);) {
      bool is_starting = true;
      const auto end_start = [&] {
        pool.starting -= is_starting ? 1 : 0;
        return std::exchange(is_starting, false);
      };
      Session session(runners_[runner], host, line, [&] {
        const std::scoped_lock lock(mutex_);
        if (!failure_ && (!is_starting || pool.starting <= pool.waiting.size())) return;
        end_start();
        throw Unwanted{};
      });
      const auto settle = [&](void* /*unused*/) {
        change([&] {
          end_start();
          add_use(pool.use, session);
        });
      };
      const std::unique_ptr<void, decltype(settle)> settling(this, settle);
      try {
        session.start(*demand);
        while (auto attempt = take(pool, end_start)) {
          if (!make(std::move(*attempt), session, line)) break;
        }
      } catch (const Lost&) {
        if (++lost_starts > 1) throw;
      } catch (const Unwanted&) {
        continue;
      }
    }
  }

  /// Empty once the runner has nothing left to do.
  std::optional<Demand> await_need(std::size_t runner) {
    Pool& pool = pools_[runner];
    const auto most = static_cast<std::size_t>(runners_[runner].nodes.value_or(most_nodes));
    std::unique_lock lock(mutex_);
    const auto is_over = [&] { return failure_ || interrupted_ || (pool.waiting.empty() && pool.busy == 0); };
    changed_.wait(lock, [&] {
      return is_over() || (pool.starting < pool.waiting.size() && pool.starting + pool.busy < most);
    });
    if (is_over()) return std::nullopt;
    ++pool.starting;
    show_counts();
    // Any job may come to take any hand.
    Hand all;
    for (const Hand& hand : deals_.front().hands()) {
      if (hand.runner == runner) all.jobs.insert(all.jobs.end(), hand.jobs.begin(), hand.jobs.end());
    }
    return all.demand();
  }

  std::optional<Attempt> take(Pool& pool, const std::function<bool()>& end_start) {
    std::optional<Attempt> attempt;
    change([&] {
      const bool is_only_job = !end_start() && pool.busy == 0;
      if (!seconds_to_start_) seconds_to_start_ = running_.seconds() - copying_seconds_;
      if (pool.waiting.empty() || failure_ || interrupted_) return;
      attempt.emplace(std::move(pool.waiting.front()));
      pool.waiting.pop_front();
      while (is_only_job && !pool.waiting.empty() && attempt->absorb(pool.waiting.front()))
        pool.waiting.pop_front();
      ++pool.busy;
    });
    return attempt;
  }

  /// False if the job is gone.
  bool make(Attempt attempt, Session& session, Progress& line) {
    Pool& pool = pools_[attempt.hand().runner];
    Attempt::Result result;
    try {
      result = attempt.make(session, shipment_, line);
    } catch (const Stopped<Measurements>& stopped) {
      change([&] { interrupted_ = stopped; });
      result.played = {attempt.hand().runner, stopped.findings};
    } catch (...) {
      change([&] {
        --pool.busy;
        pool.waiting.push_back(attempt);
      });
      throw;
    }
    change([&] {
      --pool.busy;
      done_ += result.played ? 1 : 0;
      if (result.played) played_[&attempt.deal()].push_back(std::move(*result.played));
      std::ranges::move(result.further, std::back_inserter(pool.waiting));
    });
    return !result.has_lost_job;
  }

  void change(const std::function<void()>& edit) {
    const std::scoped_lock lock(mutex_);
    edit();
    show_counts();
    changed_.notify_all();
  }

  void show_counts() {
    std::size_t queued = 0;
    std::size_t running = 0;
    for (const Pool& pool : pools_) {
      queued += pool.waiting.size();
      running += pool.busy;
    }
    if (!failure_ && !interrupted_) board_->count(queued, running, done_);
  }

  void give_up_on_rest(std::size_t runner) {
    const Pool& pool = pools_[runner];
    for (const Attempt& attempt : pool.waiting) {
      const Deal& deal = attempt.deal();
      played_[&deal].push_back(
          interrupted_
              ? deal.give_up(attempt.hand(), Status::measured, "", "")
              : deal.give_up(
                    attempt.hand(), Status::unreachable,
                    fmt::format("Runner `{0}` is unreachable: {1}. To look into it, run `kernel-gate "
                                "doctor` with the same `--on`",
                                runners_[runner].name, pool.problem.value().what()),
                    pool.problem->log));
    }
  }

  Measurements conclude(const Deal& deal) {
    Measurements run = deal.join(std::move(played_[&deal]));
    run.is_incomplete = interrupted_.has_value();
    if (!run.is_incomplete) deal.require_filter_met(run);
    std::ranges::copy(notes_, std::back_inserter(run.notes));
    std::ranges::copy(deal.list_unsent_variables(), std::back_inserter(run.notes));
    if (!run.stages.empty()) run.stages.front().seconds += copying_seconds_;
    run.stages.insert(run.stages.begin(),
                      {RunStage::waiting, seconds_to_start_.value_or(running_.seconds())});
    run.duration_seconds = running_.seconds();
    for (std::size_t runner = 0; runner < runners_.size(); ++runner) {
      RunnerUse& use = run.runners.emplace_back(pools_[runner].use);
      use.name = runners_[runner].name;
      use.price_an_hour = runners_[runner].price_an_hour;
    }
    return run;
  }

  Stopwatch running_;
  double copying_seconds_ = 0;
  const std::vector<Runner>& runners_;
  Shipment shipment_;
  std::list<Deal> deals_;
  std::optional<JobBoard> board_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Pool> pools_;
  std::map<const Deal*, std::vector<Played>> played_;
  std::vector<std::string> notes_;
  std::size_t done_ = 0;
  std::optional<double> seconds_to_start_;  ///< The first job's.
  std::exception_ptr failure_;
  std::optional<Interrupted> interrupted_;
};

}  // namespace

std::vector<Measurements> execute_on_runners(const std::vector<Task>& tasks, Progress& progress) {
  return Dispatch(tasks, progress).run();
}

}  // namespace kernel_gate::remote
