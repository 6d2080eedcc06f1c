#pragma once

#include "gate/profile/undoing.hpp"
#include "gate/result/report.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/worker/servers.hpp"
#include "gate/workspace/job.hpp"

namespace kernel_gate {

/// Whether one pair of processes can tell if this slowdown has gone.
bool stands_out_in_one_pair(const Metric& metric);

/// Times head against head without some edits, whose files stand in its snapshot meanwhile.
class UndoTrials {
 public:
  /// `cell` is the job's, with the limit for one step. No trial starts after `most_seconds`.
  UndoTrials(const Job& job, Cell cell, const Metric& metric, fs::path snapshot, Servers& servers,
             double most_seconds)
      : job_(job),
        cell_(std::move(cell)),
        metric_(metric),
        snapshot_(std::move(snapshot)),
        servers_(servers),
        most_seconds_(most_seconds) {}

  /// `files` have their paths from the snapshot's root.
  Trial run(const std::map<std::string, std::string>& files);

 private:
  void prepare(ForkedWorker& worker) const;

  const Job& job_;
  Cell cell_;
  const Metric& metric_;
  fs::path snapshot_;
  Servers& servers_;
  double most_seconds_;
  Stopwatch running_;
  Random random_{0};  // NOLINT(bugprone-random-generator-seed,cert-*): it only orders the blocks
  int count_ = 0;
  Workers workers_;  ///< Base's place has the changed head.
};

}  // namespace kernel_gate
