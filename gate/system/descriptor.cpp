#include "gate/system/descriptor.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "gate/system/interrupt.hpp"

namespace kernel_gate {

void throw_system_error(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), "could not " + action);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Descriptor::becomes_readable() const {
  pollfd request{.fd = number_, .events = POLLIN};
  const int ready = poll(&request, 1, 100);
  throw_if_interrupted();
  return ready > 0;
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::size_t Descriptor::file_size() const {
  struct stat status {};
  if (fstat(number_, &status) != 0) throw_system_error("read a file's size");
  return static_cast<std::size_t>(status.st_size);
}

std::string Descriptor::read_at(std::size_t offset, std::size_t length) const {
  std::string bytes(length, '\0');
  std::size_t filled = 0;
  while (filled < length) {
    const ssize_t count =
        pread(number_, &bytes[filled], length - filled, static_cast<off_t>(offset + filled));
    if (count <= 0) break;
    filled += static_cast<std::size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_system_error("make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor memory_file() {
  Descriptor file(memfd_create("kernel-gate", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file) throw_system_error("make a file in memory");
  return file;
}

}  // namespace kernel_gate
