#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "gate/result/sides.hpp"

// The binding stops compiling when a struct gains a field that is not listed.
#define FIELDS(Type, ...)                         \
  template <typename Archive>                     \
  void serialize(Archive& archive, Type& whole) { \
    auto& [__VA_ARGS__] = whole;                  \
    archive(__VA_ARGS__);                         \
  }

namespace kernel_gate {

template <typename Archive, typename T>
void serialize(Archive& archive, Sides<T>& sides) {
  archive(sides.base, sides.head);
}

/// Adds the version and a checksum.
std::string seal(std::string_view kind, const std::string& body);
/// Throws UsageError unless both are right.
std::string unseal(std::string_view kind, std::string_view bytes);

template <typename Value>
std::string pack_as(std::string_view kind, const Value& value) {
  std::ostringstream body;
  cereal::BinaryOutputArchive{body}(value);
  return seal(kind, body.str());
}

template <typename Value>
Value unpack_as(std::string_view kind, std::string_view bytes) {
  std::istringstream stream{unseal(kind, bytes)};
  Value value;
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

}  // namespace kernel_gate
