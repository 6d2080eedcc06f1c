#include "statistics/quantile.hpp"

#include <algorithm>

namespace kernel_gate::statistics {

double sample_quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto rank =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), rank, values.end());
  return *rank;
}

}  // namespace kernel_gate::statistics
