#pragma once

#include <vector>

namespace kernel_gate::statistics {

/// The value that `share` of `values` lie below, without interpolation; 0 for no values.
double sample_quantile(std::vector<double> values, double share);

inline double median(std::vector<double> values) {
  return sample_quantile(std::move(values), 0.5);
}

}  // namespace kernel_gate::statistics
