#include "gate/check/value_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/check/elements.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate {
namespace {

double default_rtol(const Value& value, const Tolerance& tolerance) {
  if (value.dtype.starts_with("float8")) return 0.26;  // One step of the coarsest.
  switch (std::min(value.storage, tolerance.row_dtype)) {
    case Storage::bfloat16:
      return 5e-2;
    case Storage::float16:
      return 1e-2;
    // GPUs compute float32 convolutions, and Triton's products, in TF32.
    case Storage::float32:
      return tolerance.device == Device::cuda ? 3e-3 : 1e-4;
    default:
      return 1e-9;
  }
}

/// Of `term(index)`, wherever that is finite.
template <typename Term>
double root_mean_square(std::size_t count, Term term) {
  long double squares = 0;
  std::size_t terms = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const long double value = term(index);
    if (!std::isfinite(value)) continue;
    squares += value * value;
    ++terms;
  }
  return terms == 0 ? 0 : static_cast<double>(std::sqrt(squares / terms));
}

/// The size of base's elements where the sides disagree, so that a mask of -1e9 that both share hides
/// nothing. If those are near zero, as after cancellation, the other elements give the scale.
double scale_of(const Value& base, const Value& head) {
  const double where_different = root_mean_square(base.count(), [&](std::size_t index) {
    const double element = element_at(base, index);
    return element == element_at(head, index) ? std::nan("") : element;
  });
  std::vector<double> magnitudes;
  for (std::size_t index = 0; index < base.count(); index += (base.count() / 50'000) | 1U) {
    const double magnitude = std::abs(element_at(base, index));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  // For normal values, three times the lower quartile is about one standard deviation.
  return std::max(where_different, 3 * statistics::sample_quantile(std::move(magnitudes), 0.25));
}

std::string position_of(std::size_t index, const std::vector<std::size_t>& shape) {
  std::vector<std::size_t> position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return fmt::format("[{}]", fmt::join(position, ", "));
}

/// `excess(index)` is positive for a wrong element, and largest for the worst.
template <typename Excess>
std::optional<std::string> describe_wrong_elements(const Value& base, const Value& head, Excess excess) {
  std::size_t wrong = 0;
  std::size_t worst = 0;
  double worst_excess = 0;
  for (std::size_t index = 0; index < base.count(); ++index) {
    const double amount = excess(index);
    if (amount <= 0) continue;
    ++wrong;
    if (amount > worst_excess) std::tie(worst, worst_excess) = std::pair(index, amount);
  }
  if (wrong == 0) return std::nullopt;
  const int digits = is_floating(base.storage) && base.storage != Storage::float64 ? 6 : 16;
  const std::string change = fmt::format("{1:.{0}g} at base and {2:.{0}g} at head", digits,
                                         element_at(base, worst), element_at(head, worst));
  if (base.count() == 1) return fmt::format("`{}` is {}", base.path, change);
  return fmt::format("`{}` differs in {} of {} elements; the worst, at {}, is {}", base.path, wrong,
                     base.count(), position_of(worst, base.shape), change);
}

}  // namespace

std::optional<std::string> find_difference(const Value& base, const Value& head, const Tolerance& tolerance,
                                           const Leeway& leeway) {
  // Python's 0 and 0.0 are the same answer.
  const bool both_numbers = !base.is_array && !head.is_array && base.dtype != "text" &&
                            head.dtype != "text" && base.shape == head.shape;
  if (base.type() != head.type() && !both_numbers) {
    return fmt::format("`{}` is {} at base and {} at head", base.path, base.type(), head.type());
  }
  if (base.storage == head.storage && base.bytes == head.bytes) return std::nullopt;
  if (base.dtype == "text") {
    return fmt::format("`{}` is {} at base and {} at head", base.path, base.bytes.substr(0, 60),
                       head.bytes.substr(0, 60));
  }
  if (!is_floating(base.storage) && !is_floating(head.storage)) {
    const std::size_t size = element_bytes(base.storage);
    return describe_wrong_elements(base, head, [&](std::size_t index) {
      const bool same = base.bytes.substr(index * size, size) == head.bytes.substr(index * size, size);
      return same ? 0 : 1 + std::abs(element_at(head, index) - element_at(base, index));
    });
  }

  const double rtol = tolerance.rtol.value_or(default_rtol(base, tolerance));
  const double atol =
      std::max(leeway.everywhere, tolerance.atol ? *tolerance.atol : rtol * scale_of(base, head));
  return describe_wrong_elements(base, head, [&](std::size_t index) -> double {
    const double expected = element_at(base, index);
    const double found = element_at(head, index);
    if (expected == found || (std::isnan(expected) && std::isnan(found))) return 0;
    if (!std::isfinite(expected) || !std::isfinite(found)) return HUGE_VAL;
    const double own_atol = index < leeway.each.size() ? std::max(atol, leeway.each[index]) : atol;
    return std::abs(found - expected) - own_atol - rtol * std::abs(expected);
  });
}

double typical_size(const Value& value) {
  return root_mean_square(value.count(), [&](std::size_t index) { return element_at(value, index); });
}

double typical_distance(const Value& from, const Value& to) {
  if (from.type() != to.type() || !is_floating(from.storage)) return 0;
  return root_mean_square(from.count(),
                          [&](std::size_t index) { return element_at(to, index) - element_at(from, index); });
}

}  // namespace kernel_gate
