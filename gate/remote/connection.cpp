#include "gate/remote/connection.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "gate/system/text.hpp"

namespace kernel_gate::remote {
namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 18U;
constexpr std::size_t longest_log = std::size_t{1} << 18U;

/// Closes the socket at its end.
std::string read_some(Descriptor& socket) {
  if (!socket) return "";
  std::array<char, 1U << 16U> buffer;  // NOLINT(*-member-init): it is only read as far as it is filled
  const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN)) socket = Descriptor();
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace

Connection::Connection(const Command& shell) {
  std::array<Descriptor, 3> theirs;
  std::tie(input_, theirs[0]) = socket_pair();
  std::tie(output_, theirs[1]) = socket_pair();
  std::tie(errors_, theirs[2]) = socket_pair();
  process_.emplace(shell, std::vector{theirs[1].get(), theirs[2].get()}, theirs[0].get());
}

void Connection::hang_up() {
  outgoing_.clear();
  objects_.clear();
  input_ = Descriptor();
}

void Connection::queue_pieces() {
  while (outgoing_.size() < piece_bytes && !objects_.empty()) {
    const Descriptor file(open(objects_.front().c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw_system_error("read " + objects_.front().string());
    const std::size_t left = file.file_size() - std::min(file.file_size(), object_offset_);
    const std::string piece = file.read_at(object_offset_, std::min(left, piece_bytes));
    outgoing_ += frame(Kind::piece, piece);
    object_offset_ = piece.empty() ? 0 : object_offset_ + piece.size();
    if (piece.empty()) objects_.pop_front();
  }
}

void Connection::send_some() {
  const ssize_t count = send(input_.get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) hang_up();
  if (count <= 0) return;
  outgoing_.erase(0, static_cast<std::size_t>(count));
  sent_bytes_ += static_cast<std::size_t>(count);
  if (!outgoing_.empty()) silence_ = {};
}

std::optional<Message> Connection::exchange() {
  std::optional<Message> message = unframer_.next(log_);
  if (!message) {
    queue_pieces();
    std::array<pollfd, 3> events{{{.fd = outgoing_.empty() ? -1 : input_.get(), .events = POLLOUT},
                                  {.fd = output_.get(), .events = POLLIN},
                                  {.fd = errors_.get(), .events = POLLIN}}};
    poll(events.data(), events.size(), 50);
    if (events[0].revents != 0) send_some();
    unframer_.feed(read_some(output_));
    const std::string errors = read_some(errors_);
    // The watcher of a job writes empty lines.
    if (!log_.ends_with('\n') || !trim(errors).empty()) log_ += errors;
    message = unframer_.next(log_);
  }
  if (message) silence_ = {};
  if (log_.size() > longest_log) log_.erase(0, log_.size() - longest_log);
  return message;
}

}  // namespace kernel_gate::remote
