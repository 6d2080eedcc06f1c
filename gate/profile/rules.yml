# What a profile can suggest. Rules are tried in this order, and ops that one has used are no evidence for later
# ones, so the specific come first. In any field of words, "a | b" means either.
#
# Evidence is a sequence or a kind of op:
#   sequence        outermost ops that follow each other, with up to `gap` light ones, and any views, between two
#   op, with        an op has one of each field's words; `without`, none
#   within          the outermost op that called it
#   kernel          part of the name of a kernel or a copy that it ran
#   least_calls     from its line, in one call of the workload
#   device, unless_runtime
# An op's words are its name, without "aten::" and outer underscores, and those of these that hold:
#   pointwise, product, float32, cast, launch_bound
#   enlarges        broadcasting makes its result four times its largest operand
#   divides_rows    a division by a smaller tensor
#   takes_few       a view of at most a quarter of the last axis
#   in_loop         its line runs eight times or more, so the loop is the user's
#   after_convolution
#   stray_float64   it works in float64, and the row does not
#   unaligned       a 16-bit product whose inner or last size is no multiple of 8
#   many_shapes     its line calls it with eight or more
#   inference       a batch norm that is not training
#   python          not an op, but a line's time outside ops; its calls are how often it ran
#   idle            not an op, but the GPU's idle time; its calls are the kernels
#
# The most that a fix can gain is the evidence's time, less what must remain:
#   whole_lines        all else on the evidence's lines may go too
#   keeps_one_pass     the largest op's reads and writes remain
#   keeps_arithmetic   this share of the products' arithmetic remains
#   least_share        of the call, that it must be able to gain; default 5%

attention_spelled_out:
  sequence: [bmm | baddbmm, softmax, bmm]
  gap: 6
  keeps_arithmetic: 50%
  finding: Attention is spelled out, so the whole matrix of scores is written and read several times.
  fix: Call `F.scaled_dot_product_attention`, with `is_causal=True` for a causal mask.
  link: https://pytorch.org/docs/stable/generated/torch.nn.functional.scaled_dot_product_attention.html

item_in_loop:
  op: item | is_nonzero
  with: in_loop
  least_calls: 8
  whole_lines: true
  finding: A loop reads one number at a time, by `.item()` or in an `if`. On a GPU, each read waits for all work so far.
  fix: Keep the values in a tensor and read them once, or call `.tolist()` before the loop.
  link: https://docs.nvidia.com/dl-cuda-graph/torch-cuda-graph/quick-checklist.html

cat_in_loop:
  op: cat
  least_calls: 16
  with: many_shapes
  finding: A loop concatenates onto a growing tensor, and so copies all earlier parts each time.
  fix: Collect the parts in a list, and call `torch.cat` once.
  link: https://docs.pytorch.org/docs/stable/generated/torch.cat.html

products_in_loop:
  sequence: [product, product, product, product, stack]
  whole_lines: true
  keeps_arithmetic: 100%
  finding: A loop multiplies matrices one at a time and stacks the results.
  fix: Stack the operands, and call `torch.bmm` or `@` once.
  link: https://pytorch.org/docs/stable/generated/torch.bmm

stray_float64:
  op: stray_float64
  finding: Ops work in float64, which doubles their memory traffic and at least halves their arithmetic.
  fix: Remove the `.double()`, or cast the float64 operand once. Tensors from NumPy are often float64.
  link: https://docs.pytorch.org/docs/stable/generated/torch.from_numpy.html

log_of_softmax:
  sequence: [softmax, log]
  keeps_one_pass: true
  finding: The logarithm of a softmax is taken in two steps.
  fix: Call `F.log_softmax`, which is also more exact.
  link: https://docs.pytorch.org/docs/stable/generated/torch.nn.functional.log_softmax.html

softmax_spelled_out:
  sequence: [exp, sum, divides_rows]
  keeps_one_pass: true
  finding: A softmax is spelled out, in several passes over the tensor.
  fix: Call `F.softmax`.
  link: https://docs.pytorch.org/docs/stable/generated/torch.nn.functional.softmax.html

layer_norm_spelled_out:
  sequence: [mean | var_mean, sub, sqrt | rsqrt | std, div | mul]
  gap: 3
  keeps_one_pass: true
  finding: A normalisation by mean and variance is spelled out, in several passes over the tensor.
  fix: If it is over the last axes, call `F.layer_norm`.
  link: https://pytorch.org/docs/stable/generated/torch.nn.functional.layer_norm

rms_norm_spelled_out:
  sequence: [pow | square | mul, mean, rsqrt | sqrt, mul | div]
  gap: 1
  keeps_one_pass: true
  finding: An RMSNorm is spelled out, in several passes over the tensor.
  fix: Call `F.rms_norm`. Where PyTorch has no single kernel for that, `torch.compile` makes one.
  link: https://pytorch.org/docs/stable/generated/torch.nn.RMSNorm.html

gelu_spelled_out:
  sequence: [mul | div, erf, add, mul]
  keeps_one_pass: true
  finding: What looks like a GELU is spelled out, in several passes over the tensor.
  fix: Call `F.gelu`.
  link: https://docs.pytorch.org/docs/stable/generated/torch.nn.functional.gelu.html

tanh_gelu_spelled_out:
  sequence: [pow | mul, mul, add, mul, tanh, add, mul]
  keeps_one_pass: true
  finding: What looks like the tanh form of GELU is spelled out, in several passes over the tensor.
  fix: Call `F.gelu`, with `approximate="tanh"`.
  link: https://docs.pytorch.org/docs/stable/generated/torch.nn.functional.gelu.html

sort_for_top_k:
  sequence: [sort, takes_few]
  finding: A whole axis is sorted, and only a part of it is used.
  fix: Call `torch.topk`.
  link: https://docs.pytorch.org/docs/stable/generated/torch.topk.html

inverse_for_solve:
  sequence: [linalg_inv_ex, product]
  finding: A matrix is inverted only to multiply with it.
  fix: Call `torch.linalg.solve`, which is also more exact.
  link: https://docs.pytorch.org/docs/stable/generated/torch.linalg.inv.html

one_hot_product:
  sequence: [one_hot, product]
  gap: 1
  finding: A one-hot matrix is multiplied with a table, which only picks its rows.
  fix: Call `F.embedding`, or index the table.
  link: https://docs.pytorch.org/docs/stable/generated/torch.nn.functional.embedding.html

diagonal_product:
  sequence: [diag | diag_embed, product]
  finding: A diagonal matrix is built and multiplied with, which only scales rows or columns.
  fix: Multiply by the vector with broadcasting, as in `v[:, None] * a`.
  link: https://docs.pytorch.org/docs/stable/notes/broadcasting.html

broadcast_for_product:
  sequence: [enlarges, sum]
  finding: Broadcasting builds a large tensor, which is then summed away.
  fix: If it is a sum of products, call `torch.einsum` or `@`.
  link: https://docs.pytorch.org/docs/stable/generated/torch.einsum.html

batch_norm_not_folded:
  op: inference
  with: after_convolution
  finding: A batch norm that is not training only scales and shifts, in a pass of its own.
  fix: Fold it into the convolution before it, with `torch.nn.utils.fuse_conv_bn_eval`.
  link: https://docs.pytorch.org/docs/stable/generated/torch.nn.utils.fusion.fuse_conv_bn_eval.html

repeat_for_expand:
  op: copy
  within: repeat | tile
  finding: "`repeat` copies a tensor, where a view may do."
  fix: If the repeated axes have size 1, call `expand`, or let the next op broadcast.
  link: https://docs.pytorch.org/docs/stable/generated/torch.Tensor.expand.html

copy_to_device:
  device: cuda
  kernel: copy to device, pageable
  finding: Every call copies from pageable memory to the GPU, and waits for it.
  fix: Make the tensor on the GPU, or move it once. If it must be sent, keep it pinned and pass `non_blocking=True`.
  link: https://pytorch.org/tutorials/_sources/intermediate/pinmem_nonblock.rst.txt

size_depends_on_data:
  device: cuda
  op: nonzero | masked_select | index
  kernel: copy to host
  finding: A result's size depends on the data, as with a boolean mask, so the host waits for the GPU.
  fix: Keep the shape fixed, with `torch.where` or `masked_fill`.
  link: https://docs.pytorch.org/docs/stable/generated/torch.nonzero.html

hidden_cast:
  op: cast
  least_share: 10%
  finding: Every call copies tensors into another dtype.
  fix: Cast weights and constants once, and give an op operands of one dtype.
  link: https://docs.pytorch.org/docs/stable/generated/torch.Tensor.to.html

hidden_copy:
  op: copy
  without: cast
  within: contiguous | reshape | reshape_as | flatten | matmul | linear | einsum
  least_share: 10%
  finding: A tensor is copied because its strides do not suit the next op, as after a transpose.
  fix: Drop the `.contiguous()` if the next op takes strides, or make the tensor in the layout that it needs.
  link: https://docs.pytorch.org/docs/stable/tensor_view.html

layout_conversion:
  device: cuda
  kernel: nchwToNhwc | nhwcToNchw
  finding: cuDNN converts the layout of images around each convolution.
  fix: Convert the model and its input once, with `.to(memory_format=torch.channels_last)`.
  link: https://docs.pytorch.org/tutorials/intermediate/memory_format_tutorial.html

misses_tensor_cores:
  device: cuda
  op: unaligned
  keeps_arithmetic: 100%
  finding: A product's sizes are no multiples of 8, so it cannot use the tensor cores' fastest kernels.
  fix: Pad its inner and last sizes, such as the vocabulary, to a multiple of 8.
  link: https://docs.nvidia.com/deeplearning/performance/dl-performance-fully-connected/index.html

float32_without_tensor_cores:
  device: cuda
  op: product
  with: float32
  kernel: sgemm | ffma | simt
  least_share: 25%
  finding: Products in float32 do not use the tensor cores.
  fix: If ten bits of mantissa are enough, call `torch.set_float32_matmul_precision("high")`, or use bfloat16.
  link: https://pytorch.org/docs/stable/generated/torch.set_float32_matmul_precision

launch_bound:
  device: cuda
  unless_runtime: cuda_graphs
  op: idle
  least_calls: 10
  least_share: 30%
  finding: The GPU is idle between many short kernels, because the host cannot launch them fast enough.
  fix: Capture the call as a CUDA graph, or fuse the kernels. `bench --runtimes pytorch_eager,cuda_graphs` measures it.
  link: https://docs.nvidia.com/dl-cuda-graph/cuda-graph-basics/cuda-graph.html

tiny_ops_in_loop:
  device: cpu
  op: launch_bound
  with: in_loop
  least_calls: 32
  whole_lines: true
  least_share: 25%
  finding: A loop calls ops so small that calling them takes longer than their work.
  fix: Work on the whole tensor at once, or batch the loop's body with `torch.vmap`.
  link: https://pytorch.org/docs/stable/generated/torch.func.vmap.html

pointwise_chain:
  sequence: [pointwise, pointwise]
  keeps_one_pass: true
  least_share: 15%
  finding: In a chain of pointwise ops, each reads and writes the whole tensor.
  fix: Fuse them into one kernel, with `torch.compile`.
  link: https://pytorch.org/docs/stable/torch.compiler_get_started

python_loop:
  op: python
  least_calls: 500
  least_share: 25%
  finding: A Python loop takes much of the call, outside any op.
  fix: Move it out of the call if its result does not change. Else write it with tensors, or let `torch.compile` trace it away.
  link: https://docs.pytorch.org/tutorials/intermediate/torch_compile_tutorial.html
