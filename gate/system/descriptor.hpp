#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace kernel_gate {

/// Throws std::system_error for the current errno.
[[noreturn]] void throw_system_error(const std::string& action);

/// Owns a file descriptor. All are opened close-on-exec.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& from) noexcept : number_(std::exchange(from.number_, -1)) {}
  Descriptor& operator=(Descriptor&& from) noexcept {
    std::swap(number_, from.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Waits up to a tenth of a second, so that callers can keep watch. Throws Interrupted after Ctrl-C.
  [[nodiscard]] bool becomes_readable() const;
  /// False, with errno set, if not all could be written.
  [[nodiscard]] bool write_all(std::string_view bytes) const;
  [[nodiscard]] std::size_t file_size() const;
  /// Up to `length` bytes of a file, leaving its position alone.
  [[nodiscard]] std::string read_at(std::size_t offset, std::size_t length) const;

 private:
  int number_ = -1;
};

std::pair<Descriptor, Descriptor> socket_pair();

/// A file that lives in memory, has no path, and goes with its last descriptor.
Descriptor memory_file();

}  // namespace kernel_gate
