#include "gate/check/output_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <map>

#include "gate/check/elements.hpp"

namespace kernel_gate {
namespace {

constexpr int base_repeats = 3;
constexpr int rounding_probes = 3;
// The worst of a million normal errors is five times the typical one; reordering can add as much again.
constexpr double rounding_allowance = 10;

using Differences = std::map<std::string, std::string>;
using LeastAtol = std::map<std::string, double>;

std::set<std::string> output_paths(const Observation& base, const Observation& head) {
  std::set<std::string> paths;
  for (const Observation* observation : {&base, &head}) {
    for (const Value& value : observation->result.all()) paths.insert(value.path);
    paths.merge(observation->written());
  }
  return paths;
}

/// A module may rename, fuse or add state; but a parameter that both sides have must get its gradient on
/// both.
bool is_private_state(const Value& value, const Observation& base, const Observation& head) {
  std::string_view owner = value.path;
  if (owner.ends_with(".grad")) owner.remove_suffix(std::string_view(".grad").size());
  const Value* at_base = base.find_output(std::string(owner));
  const Value* at_head = head.find_output(std::string(owner));
  return value.is_state && (at_base == nullptr || at_head == nullptr || at_base->type() != at_head->type());
}

/// An optimiser's whole step can be smaller than the tolerance on the weights that it moves.
bool lacks_update(const std::string& path, const Observation& base, const Observation& head) {
  const auto movement = [&](const Observation& side) {
    const Value* before = side.inputs_before.find(path);
    const Value* after = side.inputs_after.find(path);
    return before != nullptr && after != nullptr ? typical_distance(*before, *after) : 0;
  };
  return movement(head) == 0 && movement(base) > 0 && head.inputs_before.find(path) != nullptr;
}

Differences compare(const Observation& base, const Observation& head, const Tolerance& tolerance,
                    const LeastAtol& least_atol = {}) {
  Differences differences;
  for (const std::string& path : output_paths(base, head)) {
    const Value* expected = base.find_output(path);
    const Value* found = head.find_output(path);
    if (is_private_state(expected != nullptr ? *expected : *found, base, head)) continue;
    if (expected == nullptr || found == nullptr) {
      differences[path] = fmt::format("`{}` is missing at {}", path, found == nullptr ? "head" : "base");
      continue;
    }
    const auto floor = least_atol.find(path);
    if (auto difference =
            find_difference(*expected, *found, tolerance, floor == least_atol.end() ? 0 : floor->second)) {
      differences[path] = std::move(*difference);
    } else if (lacks_update(path, base, head) && !tolerance.rtol && !tolerance.atol) {
      differences[path] = fmt::format("base updates `{}` in place, and head leaves it as it was", path);
    }
  }
  return differences;
}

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

/// How far each output may move by rounding alone, going by how far base's moves when its inputs are rounded
/// the other way.
LeastAtol measure_rounding(const Observation& base, const ObserveAgain& observe_again) {
  LeastAtol least_atol;
  std::mt19937 random;
  for (int probe = 0; probe < rounding_probes; ++probe) {
    const Values inputs = nudged(base.inputs_before, random);
    Observation moved;
    try {
      moved = observe_again(Side::base, &inputs);
    } catch (const WorkerFailed&) {
      break;  // Base insists on exact inputs, such as a symmetric matrix.
    }
    for (const std::string& path : output_paths(base, moved)) {
      const Value* from = base.find_output(path);
      const Value* to = moved.find_output(path);
      if (from != nullptr && to != nullptr)
        least_atol[path] = std::max(least_atol[path], rounding_allowance * typical_distance(*from, *to));
    }
  }
  return least_atol;
}

bool has_all_state_of(const Values& base, const Values& head) {
  return std::ranges::all_of(base.all(), [&](const Value& value) {
    const Value* twin = head.find(value.path);
    return !value.is_state || (twin != nullptr && twin->type() == value.type());
  });
}

std::string summarise(const Differences& differences) {
  // Results sort after inputs, and are what the user knows best.
  const auto result = differences.lower_bound("result");
  const std::string& first = (result == differences.end() ? differences.begin() : result)->second;
  return differences.size() == 1 ? first : fmt::format("{} (and {} more)", first, differences.size() - 1);
}

/// What is known once the first comparison has found a difference.
class Inquiry {
 public:
  Inquiry(const Sides<Observation>& first, const Tolerance& tolerance, const ObserveAgain& observe_again)
      : first_(first), tolerance_(tolerance), observe_again_(observe_again) {
    for (const Side side : both_sides) same_inputs_[side] = observe_again(side, &first.base.inputs_before);
  }

  OutputCheck conclude() {
    if (remaining().empty())
      return {.notes = {"The sides drew different inputs; head's outputs match when it is given base's."}};
    for (int repeat = 0; repeat < base_repeats && !remaining().empty(); ++repeat) {
      unstable_.merge(
          compare(same_inputs_.base, observe_again_(Side::base, &first_.base.inputs_before), tolerance_));
    }
    const Differences before_rounding = remaining();
    if (!before_rounding.empty() && !tolerance_.rtol && !tolerance_.atol)
      least_atol_ = measure_rounding(same_inputs_.base, observe_again_);

    if (const Differences differences = remaining(); !differences.empty()) {
      if (has_all_state_of(first_.base.inputs_before, first_.head.inputs_before))
        return {Outputs::differ, summarise(differences)};
      return {Outputs::unchecked,
              "the sides' modules hold different parameters, so they cannot be given the same weights"};
    }
    if (!unstable_.empty()) {
      return {Outputs::unchecked,
              fmt::format("`{}` changes between runs of base itself, on the same inputs and seed",
                          unstable_.begin()->first)};
    }
    for (const auto& [path, unused] : before_rounding) {
      const Value* value = same_inputs_.base.find_output(path);
      if (value != nullptr && least_atol_[path] >= typical_size(*value)) {
        return {Outputs::unchecked,
                fmt::format("`{}` differs, but is itself no larger than its rounding error", path)};
      }
    }
    return {
        .notes = {
            "Outputs are sensitive to rounding, and match within what rounding the inputs does to base."}};
  }

 private:
  /// Head may be right on its own inputs, if make_inputs prepares them differently, or on base's.
  [[nodiscard]] Differences remaining() const {
    Differences fewest;
    for (const Sides<Observation>* pair : {&first_, &same_inputs_}) {
      Differences differences = compare(pair->base, pair->head, tolerance_, least_atol_);
      std::erase_if(differences, [&](const auto& entry) { return unstable_.contains(entry.first); });
      if (pair == &first_ || differences.size() <= fewest.size()) fewest = std::move(differences);
    }
    return fewest;
  }

  const Sides<Observation>& first_;
  const Tolerance& tolerance_;
  const ObserveAgain& observe_again_;
  Sides<Observation> same_inputs_;
  Differences unstable_;
  LeastAtol least_atol_;
};

}  // namespace

OutputCheck check_outputs(const Sides<Observation>& first, const Tolerance& tolerance,
                          const ObserveAgain& observe_again) {
  if (output_paths(first.base, first.head).empty()) {
    return {.outputs = Outputs::unchecked,
            .notes = {"`run` returns nothing and writes to no input, so there are no outputs to check."}};
  }
  if (compare(first.base, first.head, tolerance).empty()) return {};
  return Inquiry(first, tolerance, observe_again).conclude();
}

}  // namespace kernel_gate
