#pragma once

#include <cmath>

#include "gate/worker/values.hpp"

namespace kernel_gate {

/// Below this, how a value's elements deviate says little about another run.
inline constexpr std::size_t fewest_telling_elements = 256;

/// How far a floating-point value is from base's. An element's deviation is its distance, over the sum of
/// base's element and a scale. Elements that are not finite on both sides are left out.
struct Deviation {
  double typical = 0;   ///< The root mean square.
  double worst = 0;     ///< Of many elements, but for the very worst few, which may be on their own.
  double gain = 0;      ///< The factor that all elements share, less 1.
  double offset = 0;    ///< The mean.
  double distance = 0;  ///< The root mean square of the plain distances.
  double leak = 0;      ///< The same, if only those count where base has a zero.

  [[nodiscard]] double bias() const { return std::max(std::abs(gain), std::abs(offset)); }
  /// Each figure becomes at least `weight` times the other's.
  void cover(const Deviation& other, double weight);
};

/// They have as many elements. Those that deviate by more than `excused_above` count as equal.
Deviation measure_deviation(const Value& base, const Value& other, double scale,
                            double excused_above = HUGE_VAL);

/// The size of base's elements where the sides disagree, so that a mask of -1e9 that both share hides
/// nothing. If those are near zero, as after cancellation, the other elements give the scale.
double scale_of(const Value& base, const Value& head);

/// The root mean square of the finite elements.
double typical_size(const Value& value);

/// The same of the differences between two floating-point values; 0 if their types differ.
double typical_distance(const Value& from, const Value& to);

}  // namespace kernel_gate
