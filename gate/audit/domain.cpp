#include "gate/audit/domain.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <optional>

#include "gate/check/elements.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::audit {
namespace {

using Kind = Domain::Kind;

std::optional<double> read_bound(const std::string& text) {
  char* end = nullptr;
  const double bound = std::strtod(text.c_str(), &end);
  return text.empty() || *end != '\0' || std::isnan(bound) ? std::nullopt : std::optional(bound);
}

bool holds_whole_numbers(const Value& value) {
  for (std::size_t index = 0; is_floating(value.storage) && index < value.count(); ++index) {
    if (const double element = element_at(value, index); element != std::floor(element)) return false;
  }
  return true;
}

bool is_symmetric(const Value& value) {
  const std::size_t side = value.shape.size() < 2 ? 0 : value.shape.back();
  if (side < 2 || value.is_abridged() || value.shape[value.shape.size() - 2] != side) return false;
  for (std::size_t index = 0; index < side * side; ++index) {
    const double element = element_at(value, index);
    const double mirrored = element_at(value, index % side * side + index / side);
    // A product with its own transpose is symmetric only up to rounding.
    if (std::abs(element - mirrored) > 1e-3 * std::abs(element) + 1e-5 * std::abs(element_at(value, 0)))
      return false;
  }
  return true;
}

/// Neighbours rise and fall as often as distant elements do only if the order means nothing.
Kind kind_of_whole_numbers(const Value& value) {
  const std::size_t count = value.count();
  std::size_t rises = 0;
  std::size_t falls = 0;
  std::size_t distant_changes = 0;
  for (std::size_t index = 1; index < count; ++index) {
    const double element = element_at(value, index);
    const double previous = element_at(value, index - 1);
    rises += element > previous ? 1 : 0;
    falls += element < previous ? 1 : 0;
    distant_changes += element != element_at(value, index * 2654435761U % count) ? 1 : 0;
  }
  if (rises + falls == 0) return is_floating(value.storage) ? Kind::continuous : Kind::constant;
  const std::size_t turns = std::min(rises, falls);
  return turns == 0 || 4 * turns < distant_changes ? Kind::constant : Kind::discrete;
}

}  // namespace

Domain parse_domain(const std::string& text, const std::string& where) {
  const std::string word = lower_case(trim(text));
  if (word == "constant") return {Kind::constant};
  if (word == "scaled") return {Kind::scaled};
  if (word == "positive") return {.low = 0};
  const auto dots = word.find("..");
  const auto low = read_bound(trim(word.substr(0, dots)));
  const auto high = dots == std::string::npos ? std::nullopt : read_bound(trim(word.substr(dots + 2)));
  if (low && high && *low < *high) return {.low = *low, .high = *high};
  throw UsageError(fmt::format(
      "{}: '{}' is no domain. Write constant, scaled, positive, or a range such as 0..1.", where, text));
}

Fixed read_fixed(const std::vector<std::string>& words, const std::string& where) {
  Fixed fixed;
  for (const std::string& typed : words) {
    const std::string word = lower_case(trim(typed));
    const bool is_shape = word == "shape" || word == "shapes";
    if (!is_shape && word != "strides" && word != "stride")
      throw UsageError(fmt::format("{}: '{}' cannot be fixed. Name shape, strides or both.", where, typed));
    (is_shape ? fixed.shape : fixed.strides) = true;
  }
  return fixed;
}

Domain infer_domain(const Value& value) {
  if (value.count() == 0) return {Kind::constant};
  if (holds_whole_numbers(value)) return {kind_of_whole_numbers(value)};
  return {is_symmetric(value) ? Kind::scaled : Kind::continuous};
}

}  // namespace kernel_gate::audit
