#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gate/audit/domain.hpp"

namespace kernel_gate::audit {

/// Ways to make new values from those of make_inputs.
enum class Family {
  scaled,   ///< One factor for all elements.
  weights,  ///< A factor for each, around 1.
  fresh,    ///< Both. Every family below starts from this.
  signs,
  negative,
  small,
  large,
  huge,
  outliers,
  shifted,
  large_negative,
  huge_negative,
  huge_signs,
  spikes,
  near_one,  ///< Of both signs. Any others make a long product vanish or overflow.
};

/// All that follow `fresh`.
std::vector<Family> hard_families();

/// "both signs", "1000 times the scale".
std::string_view describe(Family family);

/// One input as make_inputs gave it, or the samples of an abridged one.
class ValueSource {
 public:
  ValueSource(Value original, const Domain& domain);

  [[nodiscard]] const Value& original() const { return original_; }
  [[nodiscard]] Domain::Kind kind() const { return domain_.kind; }

  /// Whether it would stay valid with its elements repeated, as a triangular matrix or a permutation would
  /// not.
  [[nodiscard]] bool can_grow() const;

  /// Whether it stays within its domain under a Variation, and its worker can apply one.
  [[nodiscard]] bool takes_variation() const;

  /// One that leaves values of this family what they are.
  [[nodiscard]] Variation variation_for(Family family, std::uint64_t seed) const;

  /// The bytes of a value of the same type, within the domain.
  [[nodiscard]] std::string draw(Family family, std::uint64_t seed) const;

 private:
  class Bits;

  [[nodiscard]] std::string draw_discrete(Bits& bits) const;
  [[nodiscard]] std::string draw_numbers(Family family, Bits& bits) const;
  [[nodiscard]] double jiggle(double number, Bits& bits) const;
  [[nodiscard]] double harden(double number, Family family, std::size_t index, Bits& bits) const;
  [[nodiscard]] double draw_near_one(Bits& bits) const;
  [[nodiscard]] double into_range(double number, Bits& bits) const;

  Value original_;
  Domain domain_;
  double largest_ = 0;  ///< With `typical_`, of the finite magnitudes.
  double typical_ = 0;
  double longest_axis_ = 1;
  bool has_repeats_ = true;
};

}  // namespace kernel_gate::audit
