#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/check/deviation.hpp"

namespace kernel_gate {

/// With `rtol` or `atol`, a floating-point element passes if |head - base| <= atol + rtol * |base|. Without
/// them, a value may deviate by a few roundings, or by a few times what base itself does. All else must be
/// equal.
struct Tolerance {
  Storage row_dtype = Storage::float32;  ///< A float32 result of bfloat16 work is only as exact as bfloat16.
  Device device = Device::cpu;
  std::optional<double> rtol;  ///< Default beside `atol`: twelve roundings.
  std::optional<double> atol;  ///< Default beside `rtol`: that times the scale of base's value.

  [[nodiscard]] bool is_given() const { return rtol || atol; }
  [[nodiscard]] Storage precision_of(const Value& value) const { return std::min(value.storage, row_dtype); }
};

/// What base has shown about one output: see leeway.hpp.
struct Leeway {
  Deviation own;
  std::vector<double> each;  ///< A distance for each element, or empty.
};

/// Two honest versions may each be off by more than base happened to be.
inline constexpr double multiple_of_own_deviation = 4;

/// The relative error of one rounding to this storage.
double unit_of_rounding(Storage storage);

/// Whether two runs are as close as sums in another order leave them, after many layers. Atomic additions on
/// a GPU do that.
bool is_mere_rounding(const Deviation& deviation, const Value& value, const Tolerance& tolerance);

/// How head's value differs from base's, beyond the tolerance or the leeway; empty if it does not.
std::optional<std::string> find_difference(const Value& base, const Value& head, const Tolerance& tolerance,
                                           const Leeway& leeway = {});

}  // namespace kernel_gate
