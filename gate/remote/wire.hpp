#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gate/result/vocabulary.hpp"

// The messages on the standard input and output of `ssh` or `srun`.
namespace kernel_gate::remote {

enum class Kind {
  // From the scripts.
  shell,    ///< The login has worked.
  done,     ///< A command has ended, with this status.
  started,  ///< The job runs, on this host.
  refused,  ///< Its set-up is wrong, for this reason.
  lacks_program,
  // From the agent.
  ready,
  wants,  ///< Digests, one on each line.
  stage,
  update,
  announce,
  measured,
  stopped,  ///< With what had been measured, if anything.
  answer,
  usage_error,
  failure,
  // From the client.
  order,
  question,
  piece,  ///< Of the next object that is wanted. An empty one ends it.
  // From either.
  alive,
};

}  // namespace kernel_gate::remote

template <>
struct kernel_gate::Names<kernel_gate::remote::Kind> {
  static constexpr std::array all{"shell",    "done",     "started", "refused",     "lacks_program",
                                  "ready",    "wants",    "stage",   "update",      "announce",
                                  "measured", "stopped",  "answer",  "usage_error", "failure",
                                  "order",    "question", "piece",   "alive"};
};

namespace kernel_gate::remote {

/// How often each end says that it is alive within a runner's `timeout`.
inline constexpr double beats_in_timeout = 6;

struct Message {
  Kind kind = Kind::alive;
  std::string body;
};

/// It ends in a newline, for which `srun` waits before it passes anything on.
std::string frame(Kind kind, std::string_view body = "");

/// Finds the messages in a stream to which a login script or a cluster's prologue may add lines of its own.
class Unframer {
 public:
  void feed(std::string_view bytes) { pending_ += bytes; }
  /// Empty until a whole one has come. Other lines are added to `noise`.
  std::optional<Message> next(std::string& noise);

 private:
  std::string pending_;
  std::size_t used_ = 0;
};

}  // namespace kernel_gate::remote
