#pragma once

#include "gate/optimize/python_syntax.hpp"

namespace kernel_gate::optimize {

/// A function that a call of the workload runs.
struct HotFunction {
  const Syntax& function;
  const Syntax& outermost;  ///< It, or its class.
  std::string_view source;
};

// Each gives nothing if the function has no place for it.
std::vector<Splice> fuse_attention(const HotFunction& hot);
std::vector<Splice> remove_synchronisations(const HotFunction& hot);
/// The helpers that it adds need `functools`.
std::vector<Splice> hoist_constants(const HotFunction& hot);
/// `has_volumes` if the convolutions have three axes.
std::vector<Splice> put_channels_last(const HotFunction& hot, bool has_volumes);

}  // namespace kernel_gate::optimize
