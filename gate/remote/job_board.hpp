#pragma once

#include <mutex>

#include "gate/system/progress.hpp"

namespace kernel_gate::remote {

/// Makes one Progress of those of all jobs, each of which has a thread.
class JobBoard {
 public:
  /// One job's.
  class Line final : public Progress {
   public:
    Line(JobBoard& board, std::string name) : board_(board), name_(std::move(name)) {}

    void stage(const std::string& text) override;
    void update(const std::string& text) override;
    void announce(const std::string& text) override;

   private:
    JobBoard& board_;
    std::string name_;
  };

  /// The stages of a job that is `alone` are shown as they are. Of several, only the counts are.
  JobBoard(Progress& progress, bool is_alone) : progress_(progress), is_alone_(is_alone) {}

  void count(std::size_t queued, std::size_t running, std::size_t done);

 private:
  Progress& progress_;
  bool is_alone_;
  std::mutex mutex_;
};

}  // namespace kernel_gate::remote
