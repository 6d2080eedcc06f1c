#include "gate/check/leeway.hpp"

#include <algorithm>

#include "gate/check/elements.hpp"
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

double distance_at(const Value& from, const Value& to, std::size_t index) {
  const double distance = std::abs(element_at(to, index) - element_at(from, index));
  return std::isfinite(distance) ? distance : 0;
}

/// Each element's leeway becomes at least `allowed(index)`.
template <typename Allowed>
void widen_each(Leeway& leeway, std::size_t count, Allowed allowed) {
  leeway.each.resize(count);
  for (std::size_t index = 0; index < count; ++index)
    leeway.each[index] = std::max(leeway.each[index], allowed(index));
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
  for_each_output(repeat, [](const Value& from, const Value& to, double scale, Leeway& leeway) {
    leeway.own.cover(measure_deviation(from, to, scale), 1);
    widen_each(leeway, from.count(),
               [&](std::size_t index) { return multiple_of_own_deviation * distance_at(from, to, index); });
  });
}

void LeewayFinder::add_wider(const Observation& wider) {
  for_each_output(wider, [&](const Value& from, const Value& to, double scale, Leeway& leeway) {
    const Deviation error = measure_deviation(from, to, scale);
    if (error.typical > most_own_error || (error.typical == 0 && to.storage == from.storage)) return;
    learnt_.at(from.path).knows_error = true;
    leeway.own.cover(error, 1);
    widen_each(leeway, from.count(),
               [&](std::size_t index) { return multiple_of_own_deviation * distance_at(from, to, index); });
  });
}

void LeewayFinder::add_nudged(const Observation& nudged, int probes) {
  for_each_output(nudged, [&](const Value& from, const Value& to, double scale, Leeway& leeway) {
    const bool is_coarse = tolerance_.precision_of(from) < Storage::float32;
    const bool is_few = from.count() < fewest_telling_elements;
    // In a coarse dtype, a step of the inputs can move an output as far as a real bug does. So it counts only
    // where base's own error is unknown, or rests on too few elements.
    if (is_coarse && !is_few && learnt_.at(from.path).knows_error) {
      return widen_each(leeway, from.count(), [&](std::size_t index) {
        const double distance = distance_at(from, to, index);
        return distance > least_jump * (std::abs(element_at(from, index)) + scale) ? 1.25 * distance : 0;
      });
    }
    const double weight = (is_coarse ? 0.5 : 1) * (is_few ? 2 : 1);
    leeway.own.cover(measure_deviation(from, to, scale), weight);
    std::vector<double>& movement = learnt_.at(from.path).movement;
    movement.resize(from.count());
    widen_each(leeway, from.count(), [&](std::size_t index) {
      movement[index] = std::hypot(movement[index], distance_at(from, to, index) / std::sqrt(probes));
      return (is_coarse ? 3 : 10) * movement[index];
    });
  });
}

}  // namespace kernel_gate
