#pragma once

namespace kernel_gate {

/// Not a std::exception, so that no handler for errors swallows it.
struct Interrupted {
  int signal = 0;
};

/// From here on SIGINT, SIGTERM and SIGHUP surface as Interrupted, so that destructors clean up.
void catch_interrupts();

void throw_if_interrupted();

/// While it lives, the end of its time surfaces as Interrupted too. There can be one at a time.
class Deadline {
 public:
  explicit Deadline(double seconds);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

  static bool is_cause_of(const Interrupted& interrupted);
};

/// For a forked process whose work goes on after the gate was interrupted.
void forget_interrupt();

}  // namespace kernel_gate
