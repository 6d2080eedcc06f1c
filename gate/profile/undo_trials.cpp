#include "gate/profile/undo_trials.hpp"

#include <cmath>

#include "gate/measure/pair_sampler.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/worker/confinement.hpp"

namespace kernel_gate {
namespace {

// A cure must remove so much of the change, which must be so many times the spread between pairs.
constexpr double least_cured_share = 0.5;
constexpr double least_spreads = 6;
constexpr double seconds_for_stalls = 6;

/// Puts other texts in some files' places while it lives. The files themselves, which may be links, are only
/// moved.
class StandIns {
 public:
  /// Python trusts a cached module by its source's time and size, so each `number` gives another time.
  StandIns(const fs::path& root, const std::map<std::string, std::string>& files, int number) {
    for (const auto& [path, text] : files) {
      const fs::path file = root / path;
      const auto time = fs::last_write_time(file) - std::chrono::hours(number);
      const fs::path aside = root.string() + ".aside" + std::to_string(originals_.size());
      fs::rename(file, aside);
      originals_[file] = aside;
      write_file(file, text);
      fs::last_write_time(file, time);
    }
  }
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() {
    std::error_code failure;
    for (const auto& [file, aside] : originals_) fs::rename(aside, file, failure);
  }

 private:
  std::map<fs::path, fs::path> originals_;
};

}  // namespace

bool stands_out_in_one_pair(const Metric& metric) {
  const double change = std::log1p(metric.estimate.value().median);
  double squares = 0;
  for (const Sample& pair : metric.samples)
    squares += std::pow(std::log(pair.mean.head / pair.mean.base) - change, 2);
  return change > least_spreads * std::sqrt(squares / static_cast<double>(metric.samples.size()));
}

void UndoTrials::prepare(ForkedWorker& worker) const {
  worker.pin(allowed_cores());
  worker.load(job_.path.head, cell_, 0);
  worker.make_inputs(cell_);
  worker.prepare_timing(job_.preparation);
  if (metric_.clock == Clock::cupti) worker.open_cupti();
  worker.time_block(metric_.clock, 1);
}

Trial UndoTrials::run(const std::map<std::string, std::string>& files) {
  if (running_.seconds() > most_seconds_) return {Trial::Result::out_of_time};
  try {
    workers_.base.reset();
    if (!workers_.head)
      prepare(*(workers_.head = servers_.fork_worker(Side::head, job_.file_run(Side::head))));
    const StandIns stand_ins(snapshot_, files, ++count_);
    // A primed server has imported the edits already.
    prepare(*(workers_.base = servers_.fork_worker(Side::head, job_.runtime(Side::head))));
    const Confinement confinement(workers_, cell_.configuration);
    const Sample pair = PairSampler(metric_.clock, seconds_for_stalls, {.seconds = 0})
                            .sample({workers_.base.get(), workers_.head.get()}, random_);
    const Sides<double> judged = metric_.estimate.value().mean;
    const double share = (1 - pair.mean.base / pair.mean.head) / (1 - judged.base / judged.head);
    return {share >= least_cured_share ? Trial::Result::cured : Trial::Result::still_slow,
            std::min(share, 1.0)};
  } catch (const WorkerFailed&) {
    if (workers_.head && !workers_.head->is_alive()) workers_.head.reset();
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): base's code may need what only base has
  }
  return {Trial::Result::broken};
}

}  // namespace kernel_gate
