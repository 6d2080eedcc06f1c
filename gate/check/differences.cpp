#include "gate/check/differences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "gate/system/in_parallel.hpp"

namespace kernel_gate {
namespace {

constexpr double most_change_of_update = 0.1;

/// An optimiser's whole step can be smaller than the tolerance on the weights that it moves.
std::optional<std::string> compare_updates(const std::string& path, const Observation& base,
                                           const Observation& head, const Leeway& leeway) {
  const Sides<const Value*> before{base.inputs_before.find(path), head.inputs_before.find(path)};
  const Sides<const Value*> after{base.inputs_after.find(path), head.inputs_after.find(path)};
  if (before.base == nullptr || before.head == nullptr || after.base == nullptr || after.head == nullptr)
    return std::nullopt;
  if (are_equal(*after.base, after.head) && !are_equal(*before.head, after.head)) return std::nullopt;
  if (are_equal(*before.base, after.base)) return std::nullopt;
  const double update = typical_distance(*before.base, *after.base);
  if (update == 0) return std::nullopt;
  if (are_equal(*before.head, after.head))
    return fmt::format("base updates `{}` in place, and head leaves it as it was", path);
  const double allowed =
      std::max({most_change_of_update * update, multiple_of_own_deviation * leeway.own.distance,
                2 * unit_of_rounding(after.base->storage) * typical_size(*after.base)});
  const double distance = typical_distance(*after.base, *after.head);
  if (distance <= allowed) return std::nullopt;
  return fmt::format("base moves `{}` by about {:.2g} in place, and head's update is {:.2g} away from that",
                     path, update, distance);
}

std::optional<std::string> compare_one(const std::string& path, const Observation& base,
                                       const Observation& head, const Tolerance& tolerance,
                                       const Leeway& leeway) {
  const Value* expected = base.find_output(path);
  const Value* found = head.find_output(path);
  // A parameter that both sides have must get its gradient on both.
  if (expected != nullptr && expected->is_state && head.find_output(std::string(owner_of(path))) == nullptr)
    return std::nullopt;
  if (expected == nullptr || found == nullptr)
    return fmt::format("`{}` is missing at {}", path, found == nullptr ? "head" : "base");
  // Head has set up a field of an input that base has no use for.
  if (!expected->is_result() && expected->is_text() && expected->bytes == "None") return std::nullopt;
  auto difference = find_difference(*expected, *found, tolerance, leeway);
  return difference || tolerance.is_given() ? difference : compare_updates(path, base, head, leeway);
}

}  // namespace

std::set<std::string> output_paths(const Observation& base, const Observation& head) {
  std::set<std::string> paths;
  for (const Observation* observation : {&base, &head}) {
    for (const Value& value : observation->result.all()) paths.insert(value.path);
    paths.merge(observation->written());
  }
  return paths;
}

Differences compare_outputs(const Observation& base, const Observation& head, const Tolerance& tolerance,
                            const Leeways& leeways) {
  return compare_at(output_paths(base, head), base, head, tolerance, leeways);
}

Differences compare_at(const std::set<std::string>& paths, const Observation& base, const Observation& head,
                       const Tolerance& tolerance, const Leeways& leeways) {
  const std::vector<std::string> listed(paths.begin(), paths.end());
  const Leeway none;
  Differences differences;
  std::mutex adding;
  in_parallel(listed.size(), [&](std::size_t index) {
    const std::string& path = listed[index];
    auto difference =
        compare_one(path, base, head, tolerance, leeways.contains(path) ? leeways.at(path) : none);
    const std::scoped_lock lock(adding);
    if (difference) differences[path] = std::move(*difference);
  });
  return differences;
}

bool outputs_agree(const Observation& base, const Observation& head, const Tolerance& tolerance) {
  const std::set<std::string> paths = output_paths(base, head);
  const std::vector<std::string> listed(paths.begin(), paths.end());
  std::atomic<bool> agree = true;
  in_parallel(listed.size(), [&](std::size_t index) {
    if (agree && compare_one(listed[index], base, head, tolerance, {})) agree = false;
  });
  return agree;
}

std::string summarise(const Differences& differences) {
  // Results sort after inputs, and are what the user knows best.
  const auto result = differences.lower_bound("result");
  const std::string& first = (result == differences.end() ? differences.begin() : result)->second;
  return differences.size() == 1 ? first : fmt::format("{} (and {} more)", first, differences.size() - 1);
}

}  // namespace kernel_gate
