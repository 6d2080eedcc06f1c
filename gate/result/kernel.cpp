#include "gate/result/kernel.hpp"

#include <algorithm>
#include <tuple>

namespace kernel_gate {
namespace {

constexpr std::size_t most_changes = 20;
constexpr std::size_t most_compared = 500;
constexpr std::size_t shortest_shared_start = 6;

/// Code that one side does not know is no difference.
bool are_alike(const Kernel& one, const Kernel& another) {
  const auto launch = [](const Kernel& kernel) {
    return std::tie(kernel.grid, kernel.block, kernel.shared_bytes, kernel.registers);
  };
  if (one.code.empty() || another.code.empty())
    return one.name == another.name && launch(one) == launch(another);
  return one.code == another.code && launch(one) == launch(another);
}

std::size_t shared_start(const std::string& one, const std::string& another) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, another).in1 - one.begin());
}

}  // namespace

std::string stem_of_kernel(const std::string& name) {
  const std::string plain = name.substr(0, name.find('<'));
  const auto last = plain.find_last_not_of("0123456789");
  return last != std::string::npos && plain[last] == '_' ? plain.substr(0, last) : plain;
}

std::vector<KernelChange> compare_kernels(Sides<std::vector<Kernel>> launches) {
  const Sides<std::vector<Kernel>> all = launches;
  for (const Side side : both_sides) {
    std::erase_if(launches[side], [&](const Kernel& kernel) {
      return std::ranges::any_of(all[other(side)],
                                 [&](const Kernel& twin) { return are_alike(kernel, twin); });
    });
    launches[side].resize(std::min(launches[side].size(), most_compared));
  }
  const bool are_alone = launches.base.size() == 1 && launches.head.size() == 1;
  std::vector<std::tuple<std::size_t, const Kernel*, const Kernel*>> candidates;
  for (const Kernel& base : launches.base) {
    for (const Kernel& head : launches.head) {
      const std::size_t likeness =
          base.name == head.name ? std::string::npos : shared_start(base.name, head.name);
      if (are_alone || stem_of_kernel(base.name) == stem_of_kernel(head.name) ||
          (likeness >= shortest_shared_start && base.grid == head.grid))
        candidates.emplace_back(likeness, &base, &head);
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), [](const auto& pair) { return std::get<0>(pair); });
  std::vector<KernelChange> changes;
  std::vector<const Kernel*> taken;
  for (const auto& [likeness, base, head] : candidates) {
    if (std::ranges::count(taken, base) + std::ranges::count(taken, head) > 0) continue;
    taken.insert(taken.end(), {base, head});
    changes.push_back({*base, *head});
  }
  std::ranges::stable_partition(changes, has_new_spills);
  changes.resize(std::min(changes.size(), most_changes));
  return changes;
}

bool has_new_spills(const KernelChange& change) {
  const auto& [base, head] = change;
  return !base.code.empty() && head.spilled_bytes > base.spilled_bytes &&
         (base.name == head.name || head.name.find('<') == std::string::npos);
}

}  // namespace kernel_gate
