#pragma once

#include <random>
#include <span>
#include <string>

#include "gate/worker/values.hpp"

namespace kernel_gate {

/// The element at a row-major index. Integers beyond 2^53 are rounded.
double element_at(const Value& value, std::size_t index);

/// The same for as many as fit, from `start` on. Gives the part that it filled.
std::span<double> read_elements(const Value& value, std::size_t start, std::span<double> room);

/// Appends them, rounded, and held to the finite numbers of a floating-point storage.
void append_elements(std::span<const double> elements, Storage storage, std::string& bytes);

/// The bytes of a floating-point value with each element moved to a neighbouring number, up or down at
/// random. Zeros, infinities and NaN stay. With `steps`, it moves so many numbers.
std::string nudged_bytes(const Value& value, std::mt19937& random, std::uint64_t steps = 1);

}  // namespace kernel_gate
