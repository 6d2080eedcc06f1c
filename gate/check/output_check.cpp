#include "gate/check/output_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "gate/check/changed_inputs.hpp"
#include "gate/check/leeway.hpp"
#include "gate/check/renaming.hpp"

namespace kernel_gate {
namespace {

// Head must not look wrong only because a few of base's random runs happened to be close.
constexpr int most_base_repeats = 10;
constexpr int fewest_base_repeats = 3;
// Fewer tell too little of a single element, which may by chance not move.
constexpr int rounding_probes = 6;
constexpr double deviation_of_mere_noise = 0.5;

/// Both at once. If both fail, base's failure is the one that is seen.
Sides<Observation> observe_sides(const ObserveAgain& observe_again, const Scene& scene,
                                 const Sides<Treatment>& treatments) {
  auto head =
      std::async(std::launch::async, [&] { return observe_again(Side::head, scene, treatments.head); });
  Observation base = observe_again(Side::base, scene, treatments.base);
  return {std::move(base), head.get()};
}

std::set<std::string> paths_of(const Differences& differences) {
  std::set<std::string> paths;
  for (const auto& [path, unused] : differences) paths.insert(path);
  return paths;
}

/// What is known once the first comparison has found a difference.
class Inquiry {
 public:
  /// `first` has base's names.
  Inquiry(const Sides<Observation>& first, const Renaming& renaming, const Scene& scene,
          const Tolerance& tolerance, const ObserveAgain& observe_again)
      : first_(first),
        renaming_(renaming),
        scene_(scene),
        tolerance_(tolerance),
        observe_again_(observe_again),
        drew_alike_(std::ranges::all_of(
            first.head.inputs_before.all(),
            [&](const Value& value) { return are_equal(value, first.base.inputs_before.find(value.path)); })),
        same_inputs_(observe_both()),
        unexplained_{compare_outputs(first.base, first.head, tolerance),
                     compare_outputs(same_inputs_.base, same_inputs_.head, tolerance)},
        finder_(same_inputs_, in_either(), tolerance) {}

  OutputCheck conclude() {
    if (remaining().empty())
      return {.notes = {"The sides drew different inputs; head's outputs match when it is given base's."}};
    repeat_base();
    if (!tolerance_.is_given() && !remaining().empty()) widen_base();
    for (int repeats = 1;
         repeats < (is_base_exact_ ? fewest_base_repeats : most_base_repeats) && !remaining().empty();
         ++repeats)
      repeat_base();
    if (!tolerance_.is_given() && !remaining().empty()) nudge_base();

    if (!remaining().empty()) return blame(remaining());
    if (!random_.empty())
      return {Outputs::unchecked,
              fmt::format("`{}` changes between runs of base itself, on the same inputs and seed",
                          *random_.begin())};
    for (const auto& [path, leeway] : finder_.leeways()) {
      // A weight's gradient can be zero by symmetry, as that of the keys' bias in attention is.
      if (multiple_of_own_deviation * leeway.own.typical >= deviation_of_mere_noise &&
          !same_inputs_.base.find_output(path)->is_state)
        return {Outputs::unchecked,
                fmt::format("`{}` differs, but is itself no larger than its rounding error", path)};
    }
    return {.notes = {"Outputs differ by no more than base's own rounding error explains."}};
  }

 private:
  [[nodiscard]] const Values& inputs() const { return first_.base.inputs_before; }

  [[nodiscard]] Sides<Observation> observe_both() const {
    const Values at_head = renaming_.to_head(inputs());
    const Sides<Observation> seen = observe_sides(observe_again_, scene_, {{&inputs()}, {&at_head}});
    return {seen.base, renaming_.to_base(seen.head)};
  }

  /// Empty if base insists on its own inputs, such as a symmetric matrix or one dtype.
  [[nodiscard]] std::optional<Observation> try_base(const Treatment& treatment) const {
    try {
      return observe_again_(Side::base, scene_, treatment);
    } catch (const WorkerFailed&) {
      return std::nullopt;
    }
  }

  void repeat_base() {
    const Observation& base = same_inputs_.base;
    const Observation repeat = observe_again_(Side::base, scene_, {&inputs()});
    finder_.add_repeat(repeat);
    const Differences changes = compare_outputs(base, repeat, tolerance_);
    const Differences beyond_leeway =
        compare_at(paths_of(changes), base, repeat, tolerance_, finder_.leeways());
    for (const std::string& path : output_paths(base, repeat)) {
      const Value* value = base.find_output(path);
      if (value != nullptr && are_equal(*value, repeat.find_output(path))) continue;
      is_base_exact_ = false;
      if (value != nullptr && value->is_state && !value->is_array) {
        unjudged_.insert(path);  // An object's own timing, or the like.
      } else if (changes.contains(path) &&
                 (beyond_leeway.contains(path) || !finder_.varies_by_rounding(path))) {
        random_.insert(path);
        // Whole numbers, shapes and the places of NaN have no scale by which head could be judged.
        if (beyond_leeway.contains(path)) unjudged_.insert(path);
      }
    }
    compare_again();
  }

  void widen_base() {
    Storage coarsest = tolerance_.row_dtype;
    for (const Value& value : inputs().all())
      coarsest = value.is_array ? std::min(coarsest, value.storage) : coarsest;
    if (coarsest == Storage::float64) return;
    if (const auto wider =
            try_base({&inputs(), coarsest < Storage::float32 ? Storage::float32 : Storage::float64})) {
      finder_.add_wider(*wider);
      compare_again();
    }
  }

  void nudge_base() {
    std::mt19937 random;
    for (int probe = 0; probe < rounding_probes && !remaining().empty(); ++probe) {
      const Values nudged = nudge_inputs(inputs(), tolerance_.row_dtype, random);
      const auto moved = try_base({&nudged});
      if (!moved) return;
      finder_.add_nudged(*moved, rounding_probes);
      compare_again();
    }
  }

  [[nodiscard]] Differences in_either() const {
    Differences differences = unexplained_.again;
    differences.insert(unexplained_.at_first.begin(), unexplained_.at_first.end());
    return differences;
  }

  /// With the leeway as it is now. That only grows, so what has matched is left alone.
  void compare_again() {
    const auto narrow = [&](Differences& differences, const Sides<Observation>& pair) {
      std::set<std::string> paths = paths_of(differences);
      std::erase_if(paths, [&](const std::string& path) { return unjudged_.contains(path); });
      differences = compare_at(paths, pair.base, pair.head, tolerance_, finder_.leeways());
    };
    narrow(unexplained_.at_first, first_);
    narrow(unexplained_.again, same_inputs_);
  }

  /// Head may be right on its own inputs, if make_inputs prepares them differently, or on base's. If those
  /// are the same, it must be right both times.
  [[nodiscard]] const Differences& remaining() const {
    const auto& [at_first, again] = unexplained_;
    if (drew_alike_) return again.empty() ? at_first : again;
    return at_first.size() < again.size() ? at_first : again;
  }

  [[nodiscard]] OutputCheck blame(const Differences& differences) const {
    if (!renaming_.covers_inputs())
      return {Outputs::unchecked,
              "the sides' modules hold different parameters, so they cannot be given the same weights"};
    if (unexplained_.at_first.empty() || unexplained_.again.empty())
      return {Outputs::unchecked, "in one of two runs on the same inputs, " + summarise(differences)};
    return {Outputs::differ, summarise(differences)};
  }

  const Sides<Observation>& first_;
  const Renaming& renaming_;
  const Scene& scene_;
  const Tolerance& tolerance_;
  const ObserveAgain& observe_again_;
  bool drew_alike_;
  Sides<Observation> same_inputs_;
  struct {
    Differences at_first;
    Differences again;  ///< On the same inputs.
  } unexplained_;
  LeewayFinder finder_;
  bool is_base_exact_ = true;
  std::set<std::string> random_;  ///< Outputs that change between base's runs by more than rounding.
  std::set<std::string> unjudged_;
};

/// Why outputs in which no difference was found are still not known to match; empty if they are.
std::string find_doubt(const Sides<Observation>& sides, const Renaming& renaming) {
  for (const Side side : both_sides) {
    const std::vector<Value>& values = sides[side].result.all();
    if (const auto unread = std::ranges::find_if(values, &Value::is_unreadable); unread != values.end())
      return fmt::format(
          "`{}` is a `{}`, which the gate cannot read. Return arrays, or objects that hold them",
          unread->path, unread->bytes);
  }
  if (!renaming.lost_result().empty())
    return fmt::format("head's result has nothing like `{}`", renaming.lost_result());
  return "";
}

OutputCheck check_call(const Sides<Observation>& seen, const Scene& scene, const Tolerance& tolerance,
                       const ObserveAgain& observe_again) {
  const Renaming renaming(seen);
  const Sides<Observation> aligned{seen.base, renaming.to_base(seen.head)};
  OutputCheck check;
  if (!outputs_agree(aligned.base, aligned.head, tolerance))
    check = Inquiry(aligned, renaming, scene, tolerance, observe_again).conclude();
  if (std::string doubt = find_doubt(seen, renaming); check.outputs == Outputs::match && !doubt.empty())
    return {Outputs::unchecked, std::move(doubt)};
  return check;
}

OutputCheck check_changed_call(const Sides<Observation>& seen, const Scene& scene, const Tolerance& tolerance,
                               const ObserveAgain& observe_again) {
  OutputCheck check = check_call(seen, scene, tolerance, observe_again);
  if (check.outputs == Outputs::match) return check;
  // The new values may not go with what make_inputs derived from the old. Head is then wrong in a first call
  // too.
  const OutputCheck at_once = check_call(observe_sides(observe_again, {}, {{&seen.base.inputs_before}, {}}),
                                         {}, tolerance, observe_again);
  if (at_once.outputs != Outputs::match) return {};
  check.cause = fmt::format(
      "in a second call, after the inputs were changed in place, {}. Look for a stale cache, or state that "
      "lasts from call to call",
      check.cause);
  return check;
}

OutputCheck check_late_call(const Sides<Observation>& seen, const Scene& scene, const Tolerance& tolerance,
                            const ObserveAgain& observe_again) {
  if (match_plainly(seen, tolerance))
    return {Outputs::unchecked,
            fmt::format("they differed after {} calls, and not when that was repeated", scene.calls_before)};
  OutputCheck check = check_call(seen, scene, tolerance, observe_again);
  if (check.outputs == Outputs::match) return check;
  // Where each call builds on the last, as in training, honest rounding adds up without a bound.
  if (!match_plainly({seen.base, observe_again(Side::base, {}, {&seen.base.inputs_before})}, tolerance))
    return {};
  check.cause =
      fmt::format("the first call is right, but after {} calls {}", scene.calls_before, check.cause);
  return check;
}

}  // namespace

bool match_plainly(const Sides<Observation>& sides, const Tolerance& tolerance) {
  return outputs_agree(sides.base, Renaming(sides).to_base(sides.head), tolerance);
}

OutputCheck check_outputs(const Sides<Observation>& first, const Tolerance& tolerance,
                          const ObserveAgain& observe_again) {
  if (!output_paths(first.base, first.head).empty()) return check_call(first, {}, tolerance, observe_again);
  if (!first.head.unreadable_input.empty()) {
    return {Outputs::unchecked, fmt::format("`run` returns nothing, and the gate cannot read `{}`, which it "
                                            "may write to. Return the result as an array",
                                            first.head.unreadable_input)};
  }
  return {
      .outputs = Outputs::unchecked,
      .notes = {"A timed call returns nothing and writes to no input, so there are no outputs to check."}};
}

OutputCheck check_later_call(const Scene& scene, const Tolerance& tolerance,
                             const ObserveAgain& observe_again) {
  const Sides<Observation> seen = observe_sides(observe_again, scene, {});
  return (scene.call == Scene::Call::changed ? check_changed_call : check_late_call)(seen, scene, tolerance,
                                                                                     observe_again);
}

}  // namespace kernel_gate
