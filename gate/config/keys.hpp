#pragma once

#include <functional>
#include <map>

#include "gate/config/node.hpp"

namespace kernel_gate {

/// A value that can only be checked later, with the place to blame.
struct Located {
  std::string value;
  std::string where;
};

/// The keys that a map may have, and what each does with its value.
using Keys = std::map<std::string_view, std::function<void(const Node&)>>;

/// Throws UsageError for a key that is unknown or repeated. `example` shows the fix if it is no map.
void read_map(const Node& map, const Keys& keys, std::string_view example);

template <typename Target, typename Read>
auto into(Target& target, Read read) {
  return [&target, read](const Node& node) { target = read(node); };
}

template <typename Target, typename Read>
auto words_into(Target& target, std::string_view example, Read read) {
  return [&target, example, read](const Node& node) {
    std::vector<decltype(read(node))> values;
    for (const Node& word : node.words(example)) values.push_back(read(word));
    target = std::move(values);
  };
}

template <typename T, typename Read>
auto items_into(std::vector<T>& target, Read read) {
  return [&target, read](const Node& node) {
    for (const Node& item : node.items()) target.push_back(read(item));
  };
}

inline auto text_like(std::string_view example) {
  return [example](const Node& node) { return node.scalar(example); };
}

inline auto located(std::string_view example) {
  return [example](const Node& node) { return Located{node.scalar(example), node.where}; };
}

}  // namespace kernel_gate
