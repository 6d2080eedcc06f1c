#include <kernel_gate.cuh>

#include "row_sums.cuh"

using kernel_gate::Array;

std::vector<Array> make_inputs(std::int64_t batch_size, const std::string& dtype,
                               const std::string& /*device*/) {
  const std::int64_t width = kernel_gate::argument("width", 8192);
  return {kernel_gate::randn({batch_size, width}, dtype), kernel_gate::zeros({batch_size}, "float32")};
}

void run(const Array& matrix, const Array& sums) {
  kernel_gate::with_type(matrix.dtype(), [&](auto zero) {
    row_sums<<<sums.size(), threads_a_row>>>(matrix.data<decltype(zero)>(), sums.data<float>(),
                                             matrix.shape()[1]);
  });
}
