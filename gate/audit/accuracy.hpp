#pragma once

#include <optional>

#include "gate/worker/values.hpp"

namespace kernel_gate::audit {

/// An element's error is its distance from the truth, over the sum of its own size and the typical one. It is
/// 1 for a wrong whole number, and infinite where only one of the two is finite.
struct Error {
  double typical = 0;  ///< The root mean square.
  double worst = 0;
  std::size_t worst_index = 0;

  [[nodiscard]] bool is_within(const Error& limit) const {
    return typical <= limit.typical && worst <= limit.worst;
  }
};

Error larger_of(const Error& one, const Error& other);

/// All three have the same shape. Where it or the truth is not finite, the reference counts as the truth.
/// `atol` is taken off each distance.
Error measure_error(const Value& found, const Value& truth, const Value& reference, double atol = 0);

/// For whole numbers: the error of the elements that none of `answers` has in their place.
Error count_unexplained(const Value& found, const std::vector<const Value*>& answers);

/// As a `strain` on float32. Some kernels cut their operands off at TF32's ten bits, a bias that no sum
/// removes.
inline constexpr double strain_of_tf32 = 128;

/// What a floating-point output may have, if the reference has `own` with arithmetic of this precision.
/// `strain` is 1 for ordinary values.
Error allow_for_rounding(const Error& own, const Value& output, Storage precision, double strain = 1);

/// The same, if the reference moves by `moved` when its inputs move to neighbouring numbers.
Error allow_for_sensitivity(const Error& moved, const Value& output);

/// How often in all to move the inputs, if moving them `so_far` times has not explained an error.
std::size_t count_probes(const Values& outputs, Storage precision, std::size_t so_far);

std::size_t count_non_finite(const Values& values);

}  // namespace kernel_gate::audit
