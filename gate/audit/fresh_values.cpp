#include "gate/audit/fresh_values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <unordered_set>

#include "gate/check/deviation.hpp"
#include "gate/check/elements.hpp"

namespace kernel_gate::audit {
namespace {

using Kind = Domain::Kind;

constexpr std::array words_of_families{"scaled values",
                                       "fresh weights",
                                       "fresh values",
                                       "both signs",
                                       "negative values",
                                       "a 1000th of the scale",
                                       "30 times the scale",
                                       "1000 times the scale",
                                       "outliers",
                                       "a drifting mean",
                                       "large negative values",
                                       "huge negative values",
                                       "huge values of both signs",
                                       "a spike in each row",
                                       "values near 1 and -1"};

double scale_of(Family family) {
  if (family == Family::small) return 1e-3;
  if (family == Family::large || family == Family::large_negative) return 30;
  return family == Family::huge || family == Family::huge_negative || family == Family::huge_signs ? 1000 : 1;
}

/// In turn the last, the first, and those on either side of a power of two: where loops over blocks slip.
std::size_t column_of_spike(std::size_t row, std::size_t width) {
  const std::size_t turn = row % (2 * static_cast<std::size_t>(std::bit_width(width)));
  return turn == 0 ? width - 1 : std::min(width - 1, (std::size_t{1} << (turn / 2)) - turn % 2);
}

bool has_repeats(const Value& value) {
  std::unordered_set<double> seen;
  for (std::size_t index = 0; index < value.count(); ++index) {
    if (!seen.insert(element_at(value, index)).second) return true;
  }
  return false;
}

}  // namespace

/// SplitMix64, as the standard engines take longer than the kernels that they would feed. What it gives away
/// is of no use, since each value has a seed of its own.
class ValueSource::Bits {
 public:
  explicit Bits(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ mixed >> 30U) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ mixed >> 27U) * 0x94D049BB133111EBU;
    return mixed ^ mixed >> 31U;
  }

  /// From 0 up to 1.
  double share() { return static_cast<double>(static_cast<std::int64_t>(next() >> 11U)) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

std::string_view describe(Family family) {
  return words_of_families.at(static_cast<std::size_t>(family));
}

std::vector<Family> hard_families() {
  std::vector<Family> families;
  for (auto index = static_cast<std::size_t>(Family::fresh) + 1; index < words_of_families.size(); ++index)
    families.push_back(static_cast<Family>(index));
  return families;
}

ValueSource::ValueSource(Value original, const Domain& domain)
    : original_(std::move(original)), domain_(domain) {
  if (!is_floating(original_.storage) && domain_.kind == Kind::continuous) domain_.kind = Kind::discrete;
  if (!is_floating(original_.storage) && domain_.kind == Kind::scaled) domain_.kind = Kind::constant;
  if (domain_.kind == Kind::discrete) has_repeats_ = has_repeats(original_);
  if (domain_.kind != Kind::continuous) return;
  typical_ = typical_size(original_);
  for (const std::size_t size : original_.shape)
    longest_axis_ = std::max(longest_axis_, static_cast<double>(size));
  std::array<double, 1024> room{};
  for (std::size_t start = 0; start < original_.count(); start += room.size()) {
    for (const double element : read_elements(original_, start, room))
      largest_ = std::max(largest_, std::isfinite(element) ? std::abs(element) : 0);
  }
}

bool ValueSource::can_grow() const {
  if (domain_.kind != Kind::continuous) return domain_.kind == Kind::discrete && has_repeats_;
  constexpr std::size_t most_looked_at = 10'000;
  const std::size_t looks = std::min(original_.count(), most_looked_at);
  std::size_t special = 0;
  for (std::size_t look = 0; look < looks; ++look) {
    const double element = element_at(original_, look * 2654435761U % original_.count());
    special += element == 0 || !std::isfinite(element) ? 1 : 0;
  }
  return special == looks || 20 * special < looks;
}

bool ValueSource::takes_variation() const {
  return original_.takes_pattern && domain_.kind == Kind::continuous && domain_.low <= 0 && domain_.high >= 0;
}

Variation ValueSource::variation_for(Family family, std::uint64_t seed) const {
  Variation variation{static_cast<std::uint32_t>(seed)};
  if (family == Family::near_one) variation.spread /= longest_axis_;
  return variation;
}

std::string ValueSource::draw(Family family, std::uint64_t seed) const {
  Bits bits(seed);
  const bool keeps_order = family == Family::scaled || family == Family::weights;
  if (domain_.kind == Kind::constant || (domain_.kind == Kind::discrete && keeps_order))
    return std::string(original_.bytes);
  return domain_.kind == Kind::discrete ? draw_discrete(bits) : draw_numbers(family, bits);
}

std::string ValueSource::draw_discrete(Bits& bits) const {
  const std::size_t count = original_.count();
  const std::size_t size = element_bytes(original_.storage);
  std::string bytes;
  if (const double choices = std::floor(domain_.high) - std::ceil(domain_.low) + 1; std::isfinite(choices)) {
    for (std::size_t index = 0; index < count; ++index)
      append_elements({{std::ceil(domain_.low) + std::floor(choices * bits.share())}}, original_.storage,
                      bytes);
    return bytes;
  }
  bytes = original_.bytes;
  for (std::size_t index = 0; index < count; ++index) {
    char* element = &bytes[index * size];
    if (has_repeats_) {
      std::memcpy(element, &original_.bytes[bits.next() % count * size], size);
    } else if (const std::size_t other = bits.next() % (index + 1); other != index) {
      std::swap_ranges(element, element + size, &bytes[other * size]);  // Distinct indices stay distinct.
    }
  }
  return bytes;
}

std::string ValueSource::draw_numbers(Family family, Bits& bits) const {
  // Without a common factor, a mean of many elements would hardly move.
  const double common = family == Family::weights ? 1 : 1 - 0.3 * bits.share();
  const double scale = common * scale_of(family);
  const bool is_uniform = family == Family::scaled || domain_.kind == Kind::scaled;
  const bool is_hard = !is_uniform && family > Family::fresh;
  const bool is_bounded = std::isfinite(domain_.low) || std::isfinite(domain_.high);
  std::string bytes;
  bytes.reserve(original_.bytes.size());
  std::array<double, 1024> room{};
  for (std::size_t start = 0; start < original_.count(); start += room.size()) {
    const std::span<double> elements = read_elements(original_, start, room);
    for (double& element : elements) element = scale * (is_uniform ? element : jiggle(element, bits));
    for (std::size_t index = 0; (is_hard || is_bounded) && index < elements.size(); ++index) {
      double& element = elements[index];
      if (element != 0 && std::isfinite(element))
        element = into_range(is_hard ? harden(element, family, start + index, bits) : element, bits);
    }
    append_elements(elements, original_.storage, bytes);
  }
  return bytes;
}

inline double ValueSource::jiggle(double number, Bits& bits) const {
  const double factor = 0.5 + bits.share();
  if (largest_ == 0 && number == 0) return factor - 1;
  // Never beyond the largest, so that probabilities stay probabilities.
  return std::abs(number) * factor <= largest_ ? number * factor : number / factor;
}

double ValueSource::harden(double number, Family family, std::size_t index, Bits& bits) const {
  const auto count = static_cast<double>(original_.count());
  if (family == Family::signs || family == Family::huge_signs) return bits.share() < 0.5 ? -number : number;
  if (family == Family::negative) return -std::abs(number);
  // None stays near zero, where it would be the maximum that a softmax subtracts.
  if (family == Family::large_negative) return -std::abs(number) - scale_of(family) * typical_;
  // Below -10,000 too, which kernels use in place of minus infinity.
  if (family == Family::huge_negative) return -std::abs(number) - 16 * scale_of(family) * typical_;
  if (family == Family::spikes) {
    const std::size_t width = original_.shape.empty() ? 1 : original_.shape.back();
    return index % width == column_of_spike(index / width, width) ? std::abs(number) + 500 * typical_
                                                                  : number;
  }
  if (family == Family::near_one) return draw_near_one(bits);
  if (family == Family::shifted) return number + 3 * typical_ * static_cast<double>(index + 1) / count;
  // A few wherever they fall, and one at the very end.
  const bool is_outlier = family == Family::outliers &&
                          (bits.share() < std::max(1e-4, 2 / count) || index + 1 == original_.count());
  return is_outlier ? std::copysign((50 + 50 * bits.share()) * std::max(typical_, std::abs(number)), number)
                    : number;
}

double ValueSource::draw_near_one(Bits& bits) const {
  // Where no factor may exceed 1, only a few in a row can be far below it. They keep its variance sound.
  const double exponent =
      domain_.high > 1 ? 0.02 * (bits.share() - 0.5)
                       : -(0.5 + bits.share()) / longest_axis_ - std::pow(bits.share(), longest_axis_ / 4);
  return domain_.low < 0 && bits.share() < 0.5 ? -std::exp(exponent) : std::exp(exponent);
}

double ValueSource::into_range(double number, Bits& bits) const {
  if (number >= domain_.low && number <= domain_.high) return number;
  if (std::isfinite(domain_.high - domain_.low)) return std::lerp(domain_.low, domain_.high, bits.share());
  return 2 * (number < domain_.low ? domain_.low : domain_.high) - number;
}

}  // namespace kernel_gate::audit
