#include "gate/check/output_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "gate/check/rounding.hpp"

namespace kernel_gate {
namespace {

constexpr int base_repeats = 3;

using Differences = std::map<std::string, std::string>;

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
  const std::string owner(owner_of(value.path));
  const Value* at_base = base.find_output(owner);
  const Value* at_head = head.find_output(owner);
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
                    const Leeways& leeways = {}) {
  Differences differences;
  for (const std::string& path : output_paths(base, head)) {
    const Value* expected = base.find_output(path);
    const Value* found = head.find_output(path);
    if (is_private_state(expected != nullptr ? *expected : *found, base, head)) continue;
    if (expected == nullptr || found == nullptr) {
      differences[path] = fmt::format("`{}` is missing at {}", path, found == nullptr ? "head" : "base");
      continue;
    }
    const Leeway none;
    const auto leeway = leeways.find(path);
    if (auto difference =
            find_difference(*expected, *found, tolerance, leeway == leeways.end() ? none : leeway->second)) {
      differences[path] = std::move(*difference);
    } else if (lacks_update(path, base, head) && !tolerance.rtol && !tolerance.atol) {
      differences[path] = fmt::format("base updates `{}` in place, and head leaves it as it was", path);
    }
  }
  return differences;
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
    if (!before_rounding.empty() && !tolerance_.rtol && !tolerance_.atol) allow_for_rounding();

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
      if (value != nullptr && leeways_[path].everywhere >= typical_size(*value)) {
        return {Outputs::unchecked,
                fmt::format("`{}` differs, but is itself no larger than its rounding error", path)};
      }
    }
    return {
        .notes = {
            "Outputs are sensitive to rounding, and match within what rounding the inputs does to base."}};
  }

 private:
  void allow_for_rounding() {
    std::set<std::string> paths;
    for (const Sides<Observation>* pair : {&first_, &std::as_const(same_inputs_)}) {
      for (const auto& [path, unused] : compare(pair->base, pair->head, tolerance_)) paths.insert(path);
    }
    leeways_ = measure_rounding(same_inputs_.base, paths,
                                [&](const Values& inputs) { return observe_again_(Side::base, &inputs); });
  }

  /// Head may be right on its own inputs, if make_inputs prepares them differently, or on base's.
  [[nodiscard]] Differences remaining() const {
    Differences fewest;
    for (const Sides<Observation>* pair : {&first_, &same_inputs_}) {
      Differences differences = compare(pair->base, pair->head, tolerance_, leeways_);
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
  Leeways leeways_;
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
