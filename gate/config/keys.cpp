#include "gate/config/keys.hpp"

#include <fmt/format.h>

namespace kernel_gate {
namespace {

// `dtype` stands for `dtypes`, and the other way round.
Keys::const_iterator find_key(const Keys& keys, const std::string& typed) {
  const std::string name = canonical_name(typed);
  for (const std::string& spelling :
       {name, name + "s", name.ends_with('s') ? name.substr(0, name.size() - 1) : name}) {
    if (const auto key = keys.find(spelling); key != keys.end()) return key;
  }
  return keys.end();
}

}  // namespace

void read_map(const Node& map, const Keys& keys, std::string_view example) {
  if (map.kind == Node::Kind::empty) return;
  if (map.kind != Node::Kind::map) {
    map.refuse(
        fmt::format("expected keys and values here, such as '{}', with a space after the colon.", example));
  }
  std::map<std::string_view, std::string> seen;
  for (const Node& entry : map.children) {
    if (entry.key.starts_with("x-")) continue;  // A place for anchors.
    const auto key = find_key(keys, entry.key);
    if (key == keys.end()) {
      std::vector<std::string_view> known;
      for (const auto& [name, unused] : keys) known.push_back(name);
      entry.refuse(fmt::format("unknown key '{}'. {}", entry.key.substr(0, 80), suggest(entry.key, known)));
    }
    if (const auto [first, is_new] = seen.emplace(key->first, entry.where); !is_new) {
      entry.refuse(fmt::format("'{}' is repeated; it is also at {}. Keep one.", entry.key, first->second));
    }
    key->second(entry);
  }
}

}  // namespace kernel_gate
