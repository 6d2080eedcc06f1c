#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "gate/remote/wire.hpp"
#include "gate/system/descriptor.hpp"

namespace kernel_gate::remote {

/// The agent's standard input and output. If the client hangs up or falls silent, the agent is interrupted as
/// by SIGTERM, so that nothing runs on for nobody.
class ClientLine {
 public:
  explicit ClientLine(double timeout_seconds);
  ClientLine(const ClientLine&) = delete;
  ClientLine& operator=(const ClientLine&) = delete;
  ~ClientLine();

  /// From any thread. It gives up quietly if the client does not take it.
  void send(Kind kind, std::string_view body = "");
  /// Throws Interrupted.
  Message receive();

 private:
  void listen();
  void hand_over(Message message);
  void beat();

  double timeout_seconds_;
  std::mutex sending_;
  bool is_output_lost_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Message> inbox_;
  bool is_closing_ = false;
  std::pair<Descriptor, Descriptor> closing_ = socket_pair();
  std::thread listener_{[this] { listen(); }};
  std::thread beater_{[this] { beat(); }};
};

}  // namespace kernel_gate::remote
