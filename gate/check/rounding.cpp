#include "gate/check/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <list>

#include "gate/check/elements.hpp"

namespace kernel_gate {
namespace {

// Fewer tell too little of a single element, which may by chance not move.
constexpr int rounding_probes = 6;
// The worst of a million normal errors is five times the typical one; reordering can add as much again.
constexpr double rounding_allowance = 10;

// Masks and indices are exact, and nudging one would change its meaning.
bool holds_only_whole_numbers(const Value& value) {
  for (std::size_t index = 0; index < value.count(); ++index) {
    if (const double element = element_at(value, index); element != std::floor(element)) return false;
  }
  return true;
}

Values nudged(const Values& inputs, std::mt19937& random) {
  std::list<std::string> buffers;
  std::vector<Value> values = inputs.all();
  for (Value& value : values) {
    if (is_floating(value.storage) && !holds_only_whole_numbers(value))
      value.bytes = buffers.emplace_back(nudged_bytes(value, random));
  }
  return Values::pack(std::move(values));
}

/// `leeway.each` grows to the allowance times the root mean square of all the probes' movements.
void widen(Leeway& leeway, const Value& from, const Value& to) {
  if (from.type() != to.type() || !is_floating(from.storage)) return;
  leeway.everywhere = std::max(leeway.everywhere, rounding_allowance * typical_distance(from, to));
  leeway.each.resize(from.count());
  const double weight = rounding_allowance / std::sqrt(rounding_probes);
  for (std::size_t index = 0; index < from.count(); ++index) {
    const double movement = element_at(to, index) - element_at(from, index);
    if (std::isfinite(movement)) leeway.each[index] = std::hypot(leeway.each[index], weight * movement);
  }
}

}  // namespace

Leeways measure_rounding(const Observation& base, const std::set<std::string>& paths,
                         const std::function<Observation(const Values&)>& observe_on) {
  Leeways leeways;
  std::mt19937 random;
  for (int probe = 0; probe < rounding_probes; ++probe) {
    const Values inputs = nudged(base.inputs_before, random);
    Observation moved;
    try {
      moved = observe_on(inputs);
    } catch (const WorkerFailed&) {
      break;  // Base insists on exact inputs, such as a symmetric matrix.
    }
    for (const std::string& path : paths) {
      const Value* from = base.find_output(path);
      const Value* to = moved.find_output(path);
      if (from != nullptr && to != nullptr) widen(leeways[path], *from, *to);
    }
  }
  return leeways;
}

}  // namespace kernel_gate
