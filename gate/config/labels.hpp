#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/config/node.hpp"

namespace kernel_gate {

/// What a machine has, or the least that a workload needs. Empty and zero mean that nothing is said.
struct Labels {
  std::vector<std::string> gpus;    ///< Models, of which a workload needs any one.
  std::uintmax_t memory_bytes = 0;  ///< Of the GPU.
  double capability = 0;
  std::vector<std::string> tags;  ///< A workload needs them all. A GPU's model counts as one.

  bool operator==(const Labels&) const = default;
  /// With the values of `other` where this says nothing, and the tags of both.
  [[nodiscard]] Labels completed_by(const Labels& other) const;
};

/// A map, or just the tags.
Labels read_labels(const Node& node);

enum class Unsaid { may_be_there, is_absent };

/// The first need that `offered` does not meet, as in "compute capability 9.0".
std::optional<std::string> find_unmet(const Labels& needs, const Labels& offered, Unsaid unsaid);

}  // namespace kernel_gate
