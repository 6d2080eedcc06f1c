#include "gate/config/runtimes.hpp"

#include <algorithm>

#include "gate/system/text.hpp"

namespace kernel_gate {

bool RuntimeTraits::opens(const std::string& path) const {
  return invokes() || std::ranges::any_of(split(suffixes, ' '),
                                          [&](const std::string& suffix) { return path.ends_with(suffix); });
}

const std::vector<RuntimeTraits>& all_runtimes() {
  static const auto runtimes = [] {
    std::vector<RuntimeTraits> listed{
#include "runtime_traits.inc"
    };
    std::ranges::stable_partition(listed,
                                  [](const RuntimeTraits& one) { return one.name == default_runtime; });
    return listed;
  }();
  return runtimes;
}

std::vector<std::string_view> runtime_names() {
  std::vector<std::string_view> names;
  for (const RuntimeTraits& runtime : all_runtimes()) {
    if (!runtime.runs_suites()) names.push_back(runtime.name);
  }
  return names;
}

const RuntimeTraits& traits_of(std::string_view runtime) {
  return *std::ranges::find(all_runtimes(), runtime, &RuntimeTraits::name);
}

const RuntimeTraits* usual_runtime_of(const std::string& path) {
  const auto found = std::ranges::find_if(all_runtimes(), [&](const RuntimeTraits& runtime) {
    return !runtime.invokes() && runtime.opens(path);
  });
  return found == all_runtimes().end() ? nullptr : &*found;
}

bool is_self_contained(const std::string& path) {
  return usual_runtime_of(path) != nullptr && !path.ends_with(".py") && !path.ends_with(".cpp") &&
         !path.ends_with(".cu");
}

}  // namespace kernel_gate
