#include "gate/profile/input_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kernel_gate {
namespace {

constexpr std::array aspects{Aspect::dtype, Aspect::shape, Aspect::strides};

std::string describe(const Operand& tensor, Aspect aspect) {
  if (aspect == Aspect::dtype) return tensor.dtype;
  return fmt::format("[{}]", fmt::join(aspect == Aspect::shape ? tensor.shape : tensor.strides, ", "));
}

/// The stride of an axis of one element is never used.
std::string essence_of(Operand tensor, Aspect aspect) {
  for (std::size_t axis = 0; axis < std::min(tensor.shape.size(), tensor.strides.size()); ++axis) {
    if (tensor.shape[axis] == 1) tensor.strides[axis] = 0;
  }
  return describe(tensor, aspect);
}

}  // namespace

std::string describe_tensors(const OpForm* form) {
  if (form == nullptr) return "";
  std::string text;
  for (const Operand& operand : form->inputs) {
    for (const Aspect aspect : aspects) text += operand.is_tensor ? essence_of(operand, aspect) : "";
  }
  return text;
}

std::optional<InputChange> compare_inputs(const Sides<const OpForm*>& forms) {
  if (forms.base == nullptr || forms.head == nullptr) return std::nullopt;
  for (const Aspect aspect : aspects) {
    for (std::size_t index = 0; index < std::min(forms.base->inputs.size(), forms.head->inputs.size());
         ++index) {
      const Operand& base = forms.base->inputs[index];
      const Operand& head = forms.head->inputs[index];
      if (base.is_tensor && head.is_tensor && essence_of(base, aspect) != essence_of(head, aspect))
        return InputChange{aspect, {describe(base, aspect), describe(head, aspect)}};
    }
  }
  return std::nullopt;
}

}  // namespace kernel_gate
