#pragma once

#include <array>
#include <string_view>

namespace kernel_gate {

enum class Side { base, head };

inline constexpr std::array both_sides{Side::base, Side::head};

/// Both names have four letters, which keeps the sides' paths equally long.
constexpr std::string_view name_of(Side side) {
  return side == Side::base ? "base" : "head";
}

constexpr Side other(Side side) {
  return side == Side::base ? Side::head : Side::base;
}

template <typename T>
struct Sides {
  T base{};
  T head{};

  T& operator[](Side side) { return side == Side::base ? base : head; }
  const T& operator[](Side side) const { return side == Side::base ? base : head; }
};

}  // namespace kernel_gate
