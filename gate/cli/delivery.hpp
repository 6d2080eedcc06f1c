#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gate/cli/command_line.hpp"
#include "gate/github/comment.hpp"

namespace kernel_gate {

/// --json, --markdown and --junit.
std::vector<Option> output_options();
/// --upload, --comment and --leg.
std::vector<Option> publishing_options();
Option comment_option();

std::optional<github::CommentMode> read_comment_mode(const Arguments& arguments);

/// Takes a report to wherever the flags and the environment say.
class Delivery {
 public:
  /// Throws UsageError now, not after the measurements, for a wrong flag or a file that cannot be written.
  explicit Delivery(const Arguments& arguments);

  /// Prints a judged report, writes its files, and gives its exit status.
  [[nodiscard]] ExitCode show(const Report& report) const;
  /// Judges it and does the same, after the dashboard and, under Actions, GitHub have had it.
  [[nodiscard]] ExitCode publish(Report report, const std::optional<github::Event>& event) const;

 private:
  /// Standard output, unless a file has taken it.
  [[nodiscard]] std::FILE* console() const;
  void write_files(const Report& report, bool only_regular) const;

  const Arguments& arguments_;
  std::map<std::string, std::string> files_;  ///< By format.
  std::optional<github::CommentMode> comment_mode_;
};

}  // namespace kernel_gate
