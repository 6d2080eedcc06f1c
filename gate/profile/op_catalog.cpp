#include "gate/profile/op_catalog.hpp"

#include <array>
#include <map>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view torch_prefix = "aten::";

constexpr std::array<std::pair<OpClass, std::string_view>, 13> catalog{{
    {OpClass::view,
     "alias as_strided chunk detach diagonal empty empty_like empty_strided expand expand_as lift_fresh "
     "movedim mT "
     "narrow new_empty new_empty_strided numpy_T permute reshape_alias resize resolve_conj resolve_neg "
     "result_type "
     "select set slice split split_with_sizes squeeze t transpose unbind unflatten unfold unsafe_view "
     "unsqueeze view "
     "view_as record_stream is_pinned Flatten Reshape Shape Squeeze Unsqueeze"},
    {OpClass::wrapper,
     "argsort batch_norm batch_norm_impl_index clone contiguous conv1d conv2d conv3d conv_transpose1d "
     "conv_transpose2d "
     "conv_transpose3d dropout einsum flatten full full_like group_norm inverse layer_norm linalg_inv linear "
     "matmul "
     "max_pool2d ones ones_like repeat reshape reshape_as scaled_dot_product_attention square stack tile to "
     "to_copy "
     "type_as zero zeros zeros_like"},
    {OpClass::pointwise,
     "abs add addcdiv addcmul bitwise_and bitwise_not bitwise_or ceil clamp clamp_max clamp_min div eq floor "
     "ge gt "
     "hardsigmoid hardswish hardtanh le leaky_relu lerp logical_and logical_not logical_or lt masked_fill "
     "maximum minimum mul ne "
     "neg "
     "reciprocal relu round rsqrt rsub sign sqrt sub threshold_backward where Abs Add Cast Clip Div Mul Neg "
     "Reciprocal "
     "Relu Sqrt Sub Where"},
    {OpClass::costly_pointwise,
     "atan celu cos elu erf exp exp2 expm1 gelu gelu_backward log log1p log2 mish pow selu sigmoid silu "
     "silu_backward "
     "sin softplus "
     "tan tanh BiasGelu Cos Erf Exp FastGelu Gelu Log Pow QuickGelu Sigmoid Sin Tanh"},
    {OpClass::reduction,
     "all amax amin any argmax argmin linalg_vector_norm max mean min prod std sum var var_mean "
     "GlobalAveragePool "
     "ReduceMax ReduceMean ReduceSum"},
    {OpClass::normalisation,
     "cudnn_batch_norm cumprod cumsum fused_rms_norm log_softmax native_batch_norm native_group_norm "
     "native_layer_norm "
     "softmax BatchNormalization LayerNormalization LogSoftmax SimplifiedLayerNormalization Softmax"},
    {OpClass::product,
     "addmm addmm_activation addmv baddbmm bmm dot int_mm mm mv scaled_mm FusedGemm FusedMatMul Gemm MatMul"},
    {OpClass::convolution, "convolution Conv FusedConv"},
    {OpClass::attention,
     "scaled_dot_product_cudnn_attention scaled_dot_product_efficient_attention "
     "scaled_dot_product_flash_attention "
     "scaled_dot_product_flash_attention_for_cpu"},
    {OpClass::copy, "copy Transpose"},
    {OpClass::concatenation, "cat Concat"},
    {OpClass::fill, "fill normal uniform"},
    {OpClass::opaque,
     "arange convolution_backward diag diag_embed embedding gather index index_put index_select is_nonzero "
     "item "
     "linalg_inv_ex linalg_solve masked_select nonzero one_hot scatter sort topk"},
}};

}  // namespace

std::string bare_name(std::string_view op) {
  if (!op.starts_with(torch_prefix)) return std::string(op);
  op.remove_prefix(torch_prefix.size());
  while (op.starts_with('_')) op.remove_prefix(1);
  while (op.ends_with('_')) op.remove_suffix(1);
  return std::string(op);
}

OpClass class_of(std::string_view op) {
  static const auto classes = [] {
    std::map<std::string, OpClass> by_name;
    for (const auto& [kind, names] : catalog) {
      for (const std::string& name : split(names, ' ')) by_name[name] = kind;
    }
    return by_name;
  }();
  if (const auto known = classes.find(bare_name(op)); known != classes.end()) return known->second;
  // PyTorch's own nodes are numbered. One of the user's does work of its own.
  const bool is_autograd_node =
      (mentions(op, "Backward") && !op.ends_with("Backward")) || op.ends_with("AccumulateGrad");
  return is_autograd_node ? OpClass::wrapper : OpClass::unknown;
}

bool may_copy(std::string_view op) {
  return op == "aten::to" || op == "aten::_to_copy" || op == "aten::contiguous";
}

}  // namespace kernel_gate
