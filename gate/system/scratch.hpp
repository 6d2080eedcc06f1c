#pragma once

#include <sys/types.h>

#include <filesystem>

#include "gate/system/descriptor.hpp"

namespace kernel_gate {

/// A private temporary folder. If the gate is killed, a forked janitor removes it; if that is killed too,
/// the next run does.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Absolute, with no link in it.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
  Descriptor lifeline_;
  pid_t janitor_ = -1;
};

}  // namespace kernel_gate
