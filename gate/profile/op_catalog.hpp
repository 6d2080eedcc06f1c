#pragma once

#include <string>
#include <string_view>

namespace kernel_gate {

enum class OpClass {
  unknown,
  view,     ///< It touches no element.
  wrapper,  ///< It only calls others.
  pointwise,
  costly_pointwise,  ///< A transcendental function.
  reduction,
  normalisation,  ///< It reads a tensor and writes one as large.
  product,
  convolution,
  attention,
  copy,
  concatenation,
  fill,
  opaque,  ///< Its work cannot be told from its operands.
};

/// "add" for "aten::add_" and "softmax" for "aten::_softmax". Other names stay as they are.
std::string bare_name(std::string_view op);

/// For PyTorch's and ONNX's names.
OpClass class_of(std::string_view op);

/// Whether the ops that it calls are just its way of working, and no news to the user.
constexpr bool does_own_work(OpClass kind) {
  return kind >= OpClass::pointwise;
}

/// Whether it makes a copy or a cast only where one is needed, which is worth showing wherever it happens.
bool may_copy(std::string_view op);

}  // namespace kernel_gate
