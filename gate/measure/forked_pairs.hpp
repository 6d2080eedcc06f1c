#pragma once

#include "gate/measure/pair_source.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/worker/servers.hpp"

namespace kernel_gate {

/// From after a pair's calls, when its allocators hold about their peak.
std::size_t count_pairs_that_fit(const Sides<Footprint>& footprints);

struct PairOptions {
  double injected_slowdown = 0;  ///< At head. An executable gets none.
  int all_cores = 0;             ///< See LoadOptions.
  bool may_be_primed = true;
};

class ForkedPair final : public ProcessPair {
 public:
  ForkedPair(Servers& servers, std::uint32_t seed, const PairOptions& options)
      : servers_(servers), seed_(seed), options_(options), random_(seed) {}

  void start_ahead(const RowPair& pair) override;
  std::optional<Mishap> sample(RowPair& pair) override;
  void end() override;
  /// As `sample`, but it throws WorkerFailed.
  void measure(RowPair& pair);

 private:
  [[nodiscard]] std::int64_t calls_made(Side side) const {
    return workers_[side] ? workers_[side]->calls_made() : 0;
  }
  void start_row(const RowPair& pair);
  void prepare(Side side, const RowPair& pair, bool is_new);
  void time_calls(RowPair& pair);
  void review_first_pair(RowPair& pair, std::int64_t timed_calls);
  Sample invoke(const Job& job);

  /// What `start_ahead` has done.
  struct HeadStart {
    const Job* job = nullptr;
    Sides<double> first_call_seconds;
    std::optional<Mishap> mishap;
  };

  Servers& servers_;
  std::uint32_t seed_;
  PairOptions options_;
  Random random_;
  Workers workers_;
  HeadStart ahead_;
  std::optional<Stopwatch> since_timing_;
  JobGroup served_;  ///< The rows that the running processes have finished.
};

/// Workers that call a workload, or invoke an executable, and whose word is taken.
class ForkedPairs final : public PairSource {
 public:
  ForkedPairs(Servers& servers, const PairOptions& options) : servers_(servers), options_(options) {}

  std::unique_ptr<ProcessPair> new_pair(std::uint32_t seed) override {
    return std::make_unique<ForkedPair>(servers_, seed, options_);
  }
  void restart() override { servers_.restart(); }
  void investigate(Job& job, const Mishap& mishap, const Turn& turn) override;

 private:
  Servers& servers_;
  PairOptions options_;
};

}  // namespace kernel_gate
