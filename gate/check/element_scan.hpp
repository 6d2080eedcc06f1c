#pragma once

#include <array>

#include "gate/check/elements.hpp"
#include "gate/system/in_parallel.hpp"

namespace kernel_gate {

enum class Elements {
  all,
  changed,  ///< Stretches in which both values have the same bytes may be left out.
};

/// Calls `visit(part, index, first's element, second's)` along two values with as many elements, on several
/// threads if they are long. Gives the parts in order, and the same ones on any machine.
template <typename Part, typename Visit>
std::vector<Part> scan_elements(const Value& first, const Value& second, Elements wanted,
                                const Visit& visit) {
  constexpr std::size_t stretch = 512;
  constexpr std::size_t elements_in_part = std::size_t{1} << 21U;
  const std::size_t count = first.count();
  const std::size_t size = element_bytes(first.storage);
  std::vector<Part> parts((count + elements_in_part - 1) / elements_in_part);
  in_parallel(parts.size(), [&](std::size_t number) {
    Part part{};
    std::array<std::array<double, stretch>, 2> rooms{};
    const std::size_t end = std::min(count, (number + 1) * elements_in_part);
    for (std::size_t start = number * elements_in_part; start < end; start += stretch) {
      const auto bytes_of = [&](const Value& value) {
        return value.bytes.substr(start * size, stretch * size);
      };
      const bool are_same = first.storage == second.storage && bytes_of(first) == bytes_of(second);
      if (are_same && wanted == Elements::changed) continue;
      const std::span<const double> ones = read_elements(first, start, rooms[0]);
      const std::span<const double> others = are_same ? ones : read_elements(second, start, rooms[1]);
      for (std::size_t offset = 0; offset < ones.size(); ++offset)
        visit(part, start + offset, ones[offset], others[offset]);
    }
    parts[number] = std::move(part);
  });
  return parts;
}

}  // namespace kernel_gate
