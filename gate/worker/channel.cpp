#include "gate/worker/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace kernel_gate {
namespace {

using Length = std::uint32_t;
constexpr Length longest_message = Length{64} << 20U;

}  // namespace

void Channel::send(const std::string& message, const std::vector<int>& descriptors) {
  const auto length = static_cast<Length>(message.size());
  std::string frame(reinterpret_cast<const char*>(&length), sizeof length);
  frame += message;
  iovec unsent{.iov_base = frame.data(), .iov_len = frame.size()};
  msghdr header{.msg_iov = &unsent, .msg_iovlen = 1};

  const std::size_t descriptor_bytes = descriptors.size() * sizeof(int);
  std::vector<char> control(descriptors.empty() ? 0 : CMSG_SPACE(descriptor_bytes));
  header.msg_control = control.data();
  header.msg_controllen = control.size();
  if (cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    *rights = {.cmsg_len = CMSG_LEN(descriptor_bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptor_bytes);
  }
  while (unsent.iov_len > 0 && !closed_) {
    const ssize_t sent = sendmsg(socket_.get(), &header, MSG_NOSIGNAL);
    closed_ = sent < 0;
    if (closed_) return;
    unsent = {.iov_base = static_cast<char*>(unsent.iov_base) + sent,
              .iov_len = unsent.iov_len - static_cast<std::size_t>(sent)};
    header.msg_controllen = 0;
  }
}

std::optional<std::string> Channel::receive_briefly() {
  while (!closed_) {
    if (Length length = 0; received_.size() >= sizeof length) {
      std::memcpy(&length, received_.data(), sizeof length);
      closed_ = length > longest_message;
      if (received_.size() - sizeof length >= length) {
        std::string message = received_.substr(sizeof length, length);
        received_.erase(0, sizeof length + length);
        return message;
      }
    }
    if (closed_ || !socket_.becomes_readable()) break;
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    closed_ = count <= 0;
    if (!closed_) received_.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return std::nullopt;
}

}  // namespace kernel_gate
