#pragma once

#include <deque>

#include "gate/remote/wire.hpp"
#include "gate/system/files.hpp"
#include "gate/system/process.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate::remote {

/// The client's end of a shell's three streams. Nothing in it blocks, and Ctrl-C does not disturb it.
class Connection {
 public:
  explicit Connection(const Command& shell);

  /// Queues bytes.
  void write(std::string_view bytes) { outgoing_ += bytes; }
  /// Queues a file as `piece` messages, which are read only as the line takes them.
  void send_object(fs::path file) { objects_.push_back(std::move(file)); }
  /// Drops what is queued, and gives the far side the end of its input.
  void hang_up();

  /// Moves bytes both ways for up to a twentieth of a second, or until a message has come.
  std::optional<Message> exchange();

  [[nodiscard]] bool has_ended() const { return !output_; }
  [[nodiscard]] bool is_drained() const { return !output_ && !errors_; }
  [[nodiscard]] bool is_sending() const { return !outgoing_.empty() || !objects_.empty(); }
  [[nodiscard]] std::size_t sent_bytes() const { return sent_bytes_; }
  /// Since a message came, or the line took bytes that it had been refusing.
  [[nodiscard]] double silent_seconds() const { return silence_.seconds(); }
  /// The end of all that was no message, from both outputs.
  [[nodiscard]] const std::string& log() const { return log_; }
  void clear_log() { log_.clear(); }

 private:
  void queue_pieces();
  void send_some();

  // It goes last, since a script may be waiting for the streams to close.
  std::optional<Process> process_;
  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  std::string outgoing_;
  std::deque<fs::path> objects_;
  std::size_t object_offset_ = 0;
  std::size_t sent_bytes_ = 0;
  Unframer unframer_;
  std::string log_;
  Stopwatch silence_;
};

}  // namespace kernel_gate::remote
