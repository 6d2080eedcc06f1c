#pragma once

#include "gate/result/op_profile.hpp"
#include "gate/worker/recording.hpp"

namespace kernel_gate {

/// Equal for forms whose tensors are alike, whatever their other arguments. Empty for null.
std::string describe_tensors(const OpForm* form);

/// Between tensors in the same position. A dtype goes before a shape, and that before strides.
std::optional<InputChange> compare_inputs(const Sides<const OpForm*>& forms);

}  // namespace kernel_gate
