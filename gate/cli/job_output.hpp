#pragma once

#include "gate/cli/console.hpp"
#include "gate/cli/output_files.hpp"
#include "gate/optimize/order.hpp"
#include "reporters/plain_text.hpp"

// How `optimize` and `jobs` show a job.
namespace kernel_gate {

/// --json, --markdown and --html.
std::vector<Option> job_file_options();

/// Prints it, and writes its files.
void show_job(const Optimization& job, const OutputFiles& files);

/// Tells standard error of each decision, and the dashboard of each change.
class JobConsole final : public optimize::Observer {
 public:
  /// Throws UsageError for a wrong --upload.
  explicit JobConsole(const Arguments& arguments);

  void stage(const std::string& text) override { progress_.stage(text); }
  void update(const std::string& text) override { progress_.update(text); }
  void announce(const std::string& text) override { progress_.say(printable_line(text) + '\n'); }
  void saved(const Optimization& job) override;
  bool approves(const std::string& reference) override;

  /// Of the line that a terminal rewrites.
  void clear() const { progress_.say(""); }
  /// Even if an earlier upload failed. Gives a sentence, or nothing without --upload.
  std::string upload(const Optimization& job);

 private:
  ConsoleProgress progress_;
  std::optional<std::string> dashboard_;
  bool asks_;
  bool dashboard_failed_ = false;
  std::optional<std::size_t> told_;  ///< How many candidates.
};

}  // namespace kernel_gate
