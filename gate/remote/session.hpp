#pragma once

#include <functional>

#include "gate/remote/connection.hpp"
#include "gate/remote/scripts.hpp"
#include "gate/remote/shipment.hpp"

namespace kernel_gate::remote {

/// No job could be started. The message is a clause, as in "its queue did not start a job in 1 h".
struct Unreachable : std::runtime_error {
  Unreachable(const std::string& cause, std::string its_log)
      : std::runtime_error(cause), log(std::move(its_log)) {}

  std::string log;
};

/// A job ended, or fell silent, without a result.
struct Lost : Unreachable {
  using Unreachable::Unreachable;

  /// Whether Slurm has said that it was pre-empted, that its node failed, or that its time was up.
  [[nodiscard]] bool is_clusters_doing() const;
};

/// One job on a runner, or one login to a host, with an agent in it. The job ends when this goes.
class Session {
 public:
  /// `check` is called all along, and may throw to give up. `runner` must outlive it.
  Session(const Runner& runner, std::string host, Progress& progress, std::function<void()> check);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // All three throw Lost, Interrupted, and UsageError for a wrong set-up.

  /// Waits until the agent is ready. Throws Unreachable too.
  void start(const Demand& demand);
  /// After Ctrl-C, it throws Stopped<Measurements> if the far side has anything to show.
  Measurements carry_out(const Order& order, const Shipment& shipment);
  std::string ask(const std::string& question);

  /// The host's own name.
  [[nodiscard]] const std::string& node() const { return node_; }
  [[nodiscard]] double held_seconds() const { return held_ ? held_->seconds() : 0; }
  [[nodiscard]] std::size_t sent_bytes() const { return connection_ ? connection_->sent_bytes() : 0; }

 private:
  void log_in();
  void queue(const SlurmSettings& slurm, const Demand& demand);
  void await_job();
  /// Empty if the far side ends, or is silent for so long.
  std::optional<Message> await(double seconds);
  Message await_agent();
  /// Hangs up, and gives the far side so long to end. Returns its last `stopped` message.
  std::string hang_up(double seconds);
  /// What the far side's programs last said, or else `otherwise`.
  [[nodiscard]] std::string last_words(const std::string& otherwise) const;
  [[nodiscard]] std::string log() const;
  [[noreturn]] void refuse(const std::string& problem) const;

  const Runner& runner_;
  std::string host_;
  Progress& progress_;
  std::function<void()> check_;
  std::optional<Connection> connection_;
  std::string node_;
  std::optional<Stopwatch> held_;
  std::optional<Stopwatch> since_beat_;  ///< Once there is an agent.
};

/// The runner's hosts, each as often as it may have jobs at once. An empty one means this machine.
std::vector<std::string> list_slots(const Runner& runner);

/// The interpreter that a runner is asked for, where this machine would use `own`.
Located python_on(const Runner& runner, const Located& own, const Config& file);

}  // namespace kernel_gate::remote
