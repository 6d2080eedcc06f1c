#pragma once

#include <linux/landlock.h>

#include <cstdint>

#include "gate/system/files.hpp"

namespace kernel_gate::sandbox {

inline constexpr std::uint64_t truncation = 1U << 14U;  // Older headers lack it, and older kernels refuse it.
inline constexpr std::uint64_t all_of_version_2 = truncation - 1;
inline constexpr std::uint64_t reads =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;

/// Landlock's, for this process and its children.
class Rules {
 public:
  /// These are refused wherever no rule allows them.
  explicit Rules(std::uint64_t handled);

  /// A link, or a path that cannot be reached or take a rule, stays refused.
  void allow(const fs::path& path, std::uint64_t access) const;
  void apply() const;

 private:
  Descriptor rules_;
};

}  // namespace kernel_gate::sandbox
