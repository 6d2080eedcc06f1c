#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/worker/values.hpp"

namespace kernel_gate {

/// A floating-point element passes if |head - base| <= atol + rtol * |base|. All else must be equal.
struct Tolerance {
  Storage row_dtype = Storage::float32;  ///< A float32 result of bfloat16 work is only as exact as bfloat16.
  Device device = Device::cpu;
  std::optional<double> rtol;  ///< Default: by the coarser of the row's dtype and the value's.
  std::optional<double> atol;  ///< Default: rtol times the scale of base's value.
};

/// Floors under `atol`.
struct Leeway {
  double everywhere = 0;
  std::vector<double> each;  ///< By element, or empty.
};

/// How head's value differs from base's, beyond the tolerance or the leeway; empty if it does not.
std::optional<std::string> find_difference(const Value& base, const Value& head, const Tolerance& tolerance,
                                           const Leeway& leeway = {});

/// The root mean square of the finite elements.
double typical_size(const Value& value);

/// The same of the differences between two floating-point values; 0 if their types differ.
double typical_distance(const Value& from, const Value& to);

}  // namespace kernel_gate
