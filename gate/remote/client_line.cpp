#include "gate/remote/client_line.hpp"

#include <poll.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <span>

#include "gate/system/interrupt.hpp"

namespace kernel_gate::remote {
namespace {

bool await_any(std::span<pollfd> events, double seconds) {
  int ready = -1;
  while (ready < 0)
    ready = poll(events.data(), events.size(), static_cast<int>(std::min(1000 * seconds, 1e9)));
  return ready > 0;
}

}  // namespace

ClientLine::ClientLine(double timeout_seconds) : timeout_seconds_(timeout_seconds) {}

ClientLine::~ClientLine() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  std::ignore = closing_.second.write_all("x");
  listener_.join();
  beater_.join();
}

void ClientLine::send(Kind kind, std::string_view body) {
  const std::string bytes = frame(kind, body);
  const std::scoped_lock lock(sending_);
  // A write of up to PIPE_BUF bytes never blocks once `poll` has allowed it.
  for (std::size_t sent = 0; sent < bytes.size() && !is_output_lost_;) {
    std::array<pollfd, 1> output{{{.fd = STDOUT_FILENO, .events = POLLOUT}}};
    const ssize_t count =
        await_any(output, timeout_seconds_)
            ? write(STDOUT_FILENO, &bytes[sent], std::min<std::size_t>(bytes.size() - sent, PIPE_BUF))
            : -1;
    is_output_lost_ = count < 0;
    sent += static_cast<std::size_t>(count);
  }
}

Message ClientLine::receive() {
  std::unique_lock lock(mutex_);
  while (inbox_.empty()) {
    throw_if_interrupted();
    changed_.wait_for(lock, std::chrono::milliseconds(20));
  }
  Message message = std::move(inbox_.front());
  inbox_.pop_front();
  changed_.notify_all();
  return message;
}

void ClientLine::listen() {
  Unframer unframer;
  std::string buffer(std::size_t{1} << 18U, '\0');
  std::array<pollfd, 2> events{
      {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = closing_.first.get(), .events = POLLIN}}};
  while (await_any(events, timeout_seconds_)) {
    if (events[1].revents != 0) return;
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count <= 0) break;
    unframer.feed({buffer.data(), static_cast<std::size_t>(count)});
    std::string unused;
    while (auto message = unframer.next(unused)) {
      if (message->kind != Kind::alive) hand_over(std::move(*message));
    }
  }
  std::raise(SIGTERM);
}

void ClientLine::hand_over(Message message) {
  constexpr std::size_t most_waiting = 256;  // The network may be quicker than the disk.
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return inbox_.size() < most_waiting || is_closing_; });
  if (!is_closing_) inbox_.push_back(std::move(message));
  changed_.notify_all();
}

void ClientLine::beat() {
  const std::chrono::duration<double> interval(timeout_seconds_ / beats_in_timeout);
  while (true) {
    if (std::unique_lock lock(mutex_); changed_.wait_for(lock, interval, [&] { return is_closing_; })) return;
    send(Kind::alive);
  }
}

}  // namespace kernel_gate::remote
