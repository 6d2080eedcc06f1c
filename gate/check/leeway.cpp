#include "gate/check/leeway.hpp"

#include <algorithm>
#include <variant>

#include "gate/check/element_scan.hpp"
#include "gate/system/in_parallel.hpp"

namespace kernel_gate {
namespace {

// Beyond this, the wider run computed something else: it drew other random numbers, or ignored the dtype.
constexpr double most_own_error = 0.1;
// An element that moves so far for a nudge was at a tie, as in a maximum, where either answer is right.
constexpr double least_jump = 0.25;

bool is_comparable(const Value& from, const Value* to) {
  return to != nullptr && to->shape == from.shape && is_floating(to->storage);
}

/// The leeway of each element that has moved becomes at least `allowed(index, the element, its distance)`.
template <typename Allowed>
void widen_each(Leeway& leeway, const Value& from, const Value& to, Allowed allowed) {
  leeway.each.resize(from.count());
  scan_elements<std::monostate>(
      from, to, Elements::changed,
      [&](std::monostate /*part*/, std::size_t index, double element, double moved) {
        if (const double distance = std::abs(moved - element); std::isfinite(distance))
          leeway.each[index] = std::max(leeway.each[index], allowed(index, element, distance));
      });
}

void cover_error(Leeway& leeway, const Value& from, const Value& to, const Deviation& error) {
  leeway.own.cover(error, 1);
  widen_each(leeway, from, to, [](std::size_t /*index*/, double /*element*/, double distance) {
    return multiple_of_own_deviation * distance;
  });
}

}  // namespace

LeewayFinder::LeewayFinder(const Sides<Observation>& sides, const Differences& differences,
                           const Tolerance& tolerance)
    : base_(sides.base), tolerance_(tolerance) {
  for (const auto& [path, unused] : differences) {
    const Value* base = sides.base.find_output(path);
    const Value* head = sides.head.find_output(path);
    if (base == nullptr || head == nullptr || !is_floating(base->storage) || base->shape != head->shape)
      continue;
    scales_[path] = scale_of(*base, *head);
    learnt_.try_emplace(path);
  }
}

template <typename Visit>
void LeewayFinder::for_each_output(const Observation& other, Visit visit) {
  const std::vector<std::pair<std::string, double>> outputs(scales_.begin(), scales_.end());
  for (const auto& [path, scale] : outputs) {
    if (is_comparable(*base_.find_output(path), other.find_output(path))) leeways_.try_emplace(path);
  }
  in_parallel(outputs.size(), [&](std::size_t index) {
    const auto& [path, scale] = outputs[index];
    const Value& from = *base_.find_output(path);
    if (const Value* to = other.find_output(path); is_comparable(from, to))
      visit(from, *to, scale, leeways_.at(path));
  });
}

void LeewayFinder::add_repeat(const Observation& repeat) {
  for_each_output(repeat, [&](const Value& from, const Value& to, double scale, Leeway& leeway) {
    const Deviation spread = measure_deviation(from, to, scale);
    learnt_.at(from.path).varies_by_rounding = is_mere_rounding(spread, from, tolerance_);
    cover_error(leeway, from, to, spread);
  });
}

void LeewayFinder::add_wider(const Observation& wider) {
  for_each_output(wider, [&](const Value& from, const Value& to, double scale, Leeway& leeway) {
    const Deviation error = measure_deviation(from, to, scale);
    if (error.typical > most_own_error || (error.typical == 0 && to.storage == from.storage)) return;
    learnt_.at(from.path).knows_error = true;
    cover_error(leeway, from, to, error);
  });
}

void LeewayFinder::add_nudged(const Observation& nudged, int probes) {
  for_each_output(nudged, [&](const Value& from, const Value& to, double scale, Leeway& leeway) {
    const bool is_coarse = tolerance_.precision_of(from) < Storage::float32;
    const bool is_few = from.count() < fewest_telling_elements;
    // In a coarse dtype, a step of the inputs can move an output as far as a real bug does. So it counts only
    // where base's own error is unknown, or rests on too few elements.
    if (is_coarse && !is_few && learnt_.at(from.path).knows_error) {
      return widen_each(leeway, from, to, [&](std::size_t /*index*/, double element, double distance) {
        return distance > least_jump * (std::abs(element) + scale) ? 1.25 * distance : 0;
      });
    }
    const double weight = (is_coarse ? 0.5 : 1) * (is_few ? 2 : 1);
    leeway.own.cover(measure_deviation(from, to, scale), weight);
    std::vector<double>& movement = learnt_.at(from.path).movement;
    movement.resize(from.count());
    widen_each(leeway, from, to, [&](std::size_t index, double /*element*/, double distance) {
      movement[index] = std::hypot(movement[index], distance / std::sqrt(probes));
      return (is_coarse ? 3 : 10) * movement[index];
    });
  });
}

}  // namespace kernel_gate
