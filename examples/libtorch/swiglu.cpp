// A gated feed-forward layer, on LibTorch.
#include <ATen/ops/randn.h>
#include <ATen/ops/silu.h>

#include <kernel_gate.hpp>

std::vector<at::Tensor> make_inputs(std::int64_t batch_size, const std::string& dtype,
                                    const std::string& device) {
  const std::int64_t width = kernel_gate::argument("width", 256);
  const auto options = at::device(device).dtype(kernel_gate::scalar_type(dtype));
  return {at::randn({batch_size, width}, options), at::randn({width, 2 * width}, options)};
}

at::Tensor run(const at::Tensor& x, const at::Tensor& weight) {
  const std::vector<at::Tensor> halves = x.matmul(weight).chunk(2, -1);
  return at::silu(halves[0]).mul(halves[1]);
}
