#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gate/system/descriptor.hpp"
#include "gate/system/environment.hpp"

namespace kernel_gate {

class Sandbox;
struct WriteGuard;

struct Command {
  std::vector<std::string> arguments;  ///< The first is looked up on the PATH of `environment`.
  std::filesystem::path directory;     ///< Empty: the current one.
  Environment environment = inherited_environment();
  bool fixed_addresses = false;            ///< Turns address randomisation off, where that is allowed.
  std::shared_ptr<const Sandbox> sandbox;  ///< With one, the program is the only child of the Process.
  std::shared_ptr<const WriteGuard> write_guard;
  int grace_seconds =
      0;  ///< How long it may go on by itself, to tidy up, once its Process or the gate has gone.

  bool operator==(const Command&) const = default;
};

struct ExitStatus {
  int wait_status = 0;  ///< As from waitpid.

  [[nodiscard]] bool succeeded() const { return wait_status == 0; }
  [[nodiscard]] std::optional<int> signal() const;
  /// "exited with status 3", or "was killed by SIGSEGV (Segmentation fault)".
  [[nodiscard]] std::string describe() const;
};

/// A running program. Neither it nor anything that it starts outlives this object, or the gate.
class Process {
 public:
  /// `outputs` become descriptors 1, 2, ... Without an `input`, standard input is empty.
  /// Throws UsageError if the program is not installed.
  Process(const Command& command, const std::vector<int>& outputs, std::optional<int> input = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  /// Waits up to a tenth of a second; empty if the program still runs.
  std::optional<ExitStatus> wait_briefly();

 private:
  Descriptor lifeline_;
  pid_t keeper_ = -1;
  pid_t id_ = -1;
  std::optional<ExitStatus> status_;
};

struct Completed {
  std::optional<ExitStatus> status;  ///< Empty if it ran out of time.
  std::string output;
  std::string log;  ///< The end of standard error.

  [[nodiscard]] bool succeeded() const { return status && status->succeeded(); }
};

enum class Capture { output, log_only };

/// An output beyond `most_bytes` ends it as the limit on time does.
Completed run_to_end(const Command& command, double limit_seconds, Capture capture = Capture::output,
                     std::size_t most_bytes = SIZE_MAX);

}  // namespace kernel_gate
