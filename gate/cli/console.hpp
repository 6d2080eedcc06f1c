#pragma once

#include <cstdio>
#include <string>

#include "gate/result/report.hpp"
#include "gate/system/progress.hpp"
#include "gate/system/stopwatch.hpp"
#include "reporters/terminal.hpp"

namespace kernel_gate {

/// A closed pipe, as after `| head`, is no error: the exit status must stay the verdict's.
/// Under GitHub Actions, nothing in it is taken for a workflow command.
void print(std::FILE* stream, std::string_view text);

/// For the gate's own workflow commands.
void print_commands(std::FILE* stream, std::string_view text);

TerminalStyle style_of(std::FILE* stream);

/// In colour and to the window's width if the stream is a terminal, unless NO_COLOR is set.
void print_report(const Report& report, std::FILE* stream);

/// On standard error: one line that is rewritten on a terminal, and plain lines elsewhere.
class ConsoleProgress final : public Progress {
 public:
  ConsoleProgress();
  ConsoleProgress(const ConsoleProgress&) = delete;
  ConsoleProgress& operator=(const ConsoleProgress&) = delete;
  ~ConsoleProgress() override;

  void stage(const std::string& text) override;
  void update(const std::string& text) override;
  void announce(const std::string& text) override;
  /// Text that stays.
  void say(const std::string& text) const;

 private:
  void show(const std::string& text);

  bool is_live_;
  std::string stage_;
  Stopwatch since_line_;
};

}  // namespace kernel_gate
