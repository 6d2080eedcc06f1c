#include "gate/check/value_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/check/element_scan.hpp"
#include "gate/system/secrets.hpp"

namespace kernel_gate {
namespace {

// In units of rounding: what a chain of honest steps adds to one element, to the typical one, and to all
// alike.
constexpr double roundings_in_worst = 12;
constexpr double roundings_in_typical = 2;
constexpr double roundings_in_bias = 3;
constexpr double reach_of_tail = 3;

/// Kernels in the wider dtypes also use approximate functions and long sums, so their unit is not the last
/// bit.
double working_unit(const Value& value, const Tolerance& tolerance) {
  if (value.dtype.starts_with("float8")) return 0.25 / roundings_in_worst;  // One step of the coarsest.
  const Storage precision = tolerance.precision_of(value);
  if (precision < Storage::float32) return unit_of_rounding(precision);
  // GPUs compute float32 convolutions, and Triton's products, in TF32.
  if (precision == Storage::float32) return tolerance.device == Device::cuda ? 3e-4 : 1e-5;
  return 1e-10;
}

std::string shown_text(const Value& value) {
  return redact(std::string(value.bytes)).substr(0, 60);
}

struct WrongElements {
  std::size_t count = 0;
  std::size_t worst = 0;
  double worst_excess = 0;

  void add(const WrongElements& later) {
    count += later.count;
    if (later.worst_excess > worst_excess)
      std::tie(worst, worst_excess) = std::pair(later.worst, later.worst_excess);
  }
};

std::string position_of(std::size_t index, const std::vector<std::size_t>& shape) {
  std::vector<std::size_t> position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return fmt::format("[{}]", fmt::join(position, ", "));
}

/// `excess(index, expected, found)` is positive for a wrong element, and largest for the worst.
template <typename Excess>
std::optional<std::string> describe_wrong_elements(const Value& base, const Value& head, Excess excess) {
  const auto add = [&](WrongElements& part, std::size_t index, double expected, double found) {
    if (const double amount = excess(index, expected, found); amount > 0) part.add({1, index, amount});
  };
  WrongElements all;
  for (const WrongElements& part : scan_elements<WrongElements>(base, head, Elements::changed, add))
    all.add(part);
  const auto [wrong, worst, worst_excess] = all;
  if (wrong == 0) return std::nullopt;
  const int digits = is_floating(base.storage) && base.storage != Storage::float64 ? 6 : 16;
  const std::string change = fmt::format("{1:.{0}g} at base and {2:.{0}g} at head", digits,
                                         element_at(base, worst), element_at(head, worst));
  if (base.count() == 1) return fmt::format("`{}` is {}", base.path, change);
  return fmt::format("`{}` differs in {} of {} elements; the worst, at {}, is {}", base.path, wrong,
                     base.count(), position_of(worst, base.shape), change);
}

/// `allowed(index, expected)` is the distance that an element may have.
template <typename Allowed>
std::optional<std::string> find_far_elements(const Value& base, const Value& head, Allowed allowed) {
  return describe_wrong_elements(base, head, [&](std::size_t index, double expected, double found) -> double {
    if (std::isfinite(expected) && std::isfinite(found))
      return std::abs(found - expected) - allowed(index, expected);
    return expected == found || (std::isnan(expected) && std::isnan(found)) ? 0 : HUGE_VAL;
  });
}

/// Each element may be near enough, and all of them together not.
std::optional<std::string> find_shared_error(const Value& base, const Deviation& found, const Deviation& own,
                                             double unit) {
  const auto count = static_cast<double>(base.count());
  const double by_chance = 3 * found.typical / std::sqrt(count);
  if (found.bias() > std::max(roundings_in_bias * unit, 2 * own.bias() + own.typical) + by_chance) {
    const bool is_gain = std::abs(found.gain) >= std::abs(found.offset);
    const double bias = is_gain ? found.gain : found.offset;
    const auto* direction = is_gain ? (bias > 0 ? "larger" : "smaller") : (bias > 0 ? "higher" : "lower");
    return fmt::format("`{}` is {:.2g}% {} at head throughout, which rounding does not explain", base.path,
                       100 * std::abs(bias), direction);
  }
  const double roundings = roundings_in_typical + (base.count() < fewest_telling_elements ? 1 : 0);
  // The scale is that of the other elements, beside which a little in each of many zeros would look small.
  if (found.leak > multiple_of_own_deviation * own.leak && found.leak > roundings * unit * typical_size(base))
    return fmt::format("`{}` has values at head where it has zeros at base", base.path);
  const double allowed = std::max(roundings * unit, multiple_of_own_deviation * own.typical);
  if (found.typical <= allowed) return std::nullopt;
  return fmt::format("`{}` is typically {:.2g}% off, and rounding explains up to {:.2g}%", base.path,
                     200 * found.typical, 200 * allowed);
}

std::optional<std::string> compare_numbers(const Value& base, const Value& head, const Tolerance& tolerance,
                                           const Leeway& leeway) {
  const double unit = working_unit(base, tolerance);
  const double scale = scale_of(base, head);
  const double own_worst = multiple_of_own_deviation * leeway.own.worst;
  if (tolerance.is_given()) {
    const double rtol = tolerance.rtol.value_or(roundings_in_worst * unit);
    return find_far_elements(base, head, [&](std::size_t /*index*/, double expected) {
      return std::max(tolerance.atol.value_or(rtol * scale) + rtol * std::abs(expected),
                      own_worst * (std::abs(expected) + scale));
    });
  }
  double usual = std::max(roundings_in_worst * unit, own_worst);
  const auto find_far = [&] {
    return find_far_elements(base, head, [&](std::size_t index, double expected) {
      return std::max(usual * (std::abs(expected) + scale),
                      index < leeway.each.size() ? leeway.each[index] : 0);
    });
  };
  if (auto far = find_far()) {
    // Among many elements, the tail of honest errors crosses any limit now and then. A bug stands apart from
    // it.
    const double nearly_worst = measure_deviation(base, head, scale).worst;
    if (nearly_worst > usual || reach_of_tail * nearly_worst <= usual) return far;
    usual = reach_of_tail * nearly_worst;
    if (find_far()) return far;
  }
  return find_shared_error(base, measure_deviation(base, head, scale, usual), leeway.own, unit);
}

}  // namespace

double unit_of_rounding(Storage storage) {
  constexpr std::array units{0x1p-8, 0x1p-11, 0x1p-24, 0x1p-53};
  return units.at(static_cast<std::size_t>(storage));
}

bool is_mere_rounding(const Deviation& deviation, const Value& value, const Tolerance& tolerance) {
  constexpr double most_worst = 0.25;
  return !tolerance.is_given() && deviation.worst < most_worst &&
         deviation.typical <= 2 * roundings_in_typical * working_unit(value, tolerance);
}

std::optional<std::string> find_difference(const Value& base, const Value& head, const Tolerance& tolerance,
                                           const Leeway& leeway) {
  // Python's 0 and 0.0 are the same answer.
  const bool both_numbers =
      !base.is_array && !head.is_array && !base.is_text() && !head.is_text() && base.shape == head.shape;
  if (base.type() != head.type() && !both_numbers) {
    return fmt::format("`{}` is {} at base and {} at head", base.path, base.type(), head.type());
  }
  if (base.is_unreadable() || (base.storage == head.storage && base.has_bytes_of(head))) return std::nullopt;
  if (base.is_text())
    return fmt::format("`{}` is {} at base and {} at head", base.path, shown_text(base), shown_text(head));
  if (is_floating(base.storage) || is_floating(head.storage))
    return compare_numbers(base, head, tolerance, leeway);
  const std::size_t size = element_bytes(base.storage);
  return describe_wrong_elements(base, head, [&](std::size_t index, double expected, double found) {
    const bool same = base.bytes.substr(index * size, size) == head.bytes.substr(index * size, size);
    return same ? 0 : 1 + std::abs(found - expected);
  });
}

}  // namespace kernel_gate
