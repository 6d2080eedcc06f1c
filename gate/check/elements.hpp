#pragma once

#include <random>
#include <string>

#include "gate/worker/values.hpp"

namespace kernel_gate {

/// The element at a row-major index. Integers beyond 2^53 are rounded.
double element_at(const Value& value, std::size_t index);

/// The bytes of a floating-point value with each element moved to a neighbouring number, up or down at
/// random. Zeros, infinities and NaN stay.
std::string nudged_bytes(const Value& value, std::mt19937& random);

}  // namespace kernel_gate
