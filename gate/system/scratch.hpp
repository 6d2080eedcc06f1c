#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>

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

  /// For a folder that may be large: the destructor leaves it to `start_clean_up`. `salvage` runs there
  /// first, and may move things out of it.
  void remove_in_background(std::function<void()> salvage) { salvage_ = std::move(salvage); }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
  Descriptor lifeline_;
  pid_t janitor_ = -1;
  std::function<void()> salvage_;
};

}  // namespace kernel_gate
