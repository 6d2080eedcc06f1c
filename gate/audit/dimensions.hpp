#pragma once

#include <functional>
#include <set>

#include "gate/config/matrix.hpp"

// Which other sizes an audit tries. Only the reference's answers tell which axes belong together.
namespace kernel_gate::audit {

struct SizedArray {
  std::string path;
  std::vector<std::size_t> shape;
  bool can_grow = true;
};

struct SizedInputs {
  std::vector<SizedArray> arrays;  ///< Those that may be resized.
  /// If modules are made from sizes that can change: their weights. Equal sizes then always change together.
  std::optional<std::vector<SizedArray>> weights;
  std::set<std::size_t> fixed_sizes;
};

/// A few forms that together give each axis an odd size just past its own, a smaller one and a much larger
/// one, as far as the reference `takes` them. Large inputs are scaled down first.
std::vector<InputForm> choose_sizes(const SizedInputs& inputs,
                                    const std::function<bool(const InputForm&)>& takes);

}  // namespace kernel_gate::audit
