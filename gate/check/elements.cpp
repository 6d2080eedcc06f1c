#include "gate/check/elements.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace kernel_gate {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T load(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double from_float16(std::uint16_t bits) {
  const unsigned exponent = (bits >> 10U) & 0x1FU;
  const unsigned fraction = bits & 0x3FFU;
  double magnitude = std::bit_cast<float>((exponent + 112U) << 23U | fraction << 13U);
  if (exponent == 0) magnitude = fraction * 0x1p-24;
  if (exponent == 31) magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

double decode(Storage storage, const char* bytes) {
  switch (storage) {
    case Storage::bfloat16:
      return std::bit_cast<float>(static_cast<std::uint32_t>(load<std::uint16_t>(bytes)) << 16U);
    case Storage::float16:
      return from_float16(load<std::uint16_t>(bytes));
    case Storage::float32:
      return load<float>(bytes);
    case Storage::float64:
      return load<double>(bytes);
    case Storage::int8:
      return load<std::int8_t>(bytes);
    case Storage::int16:
      return load<std::int16_t>(bytes);
    case Storage::int32:
      return load<std::int32_t>(bytes);
    case Storage::int64:
      return static_cast<double>(load<std::int64_t>(bytes));
    case Storage::uint16:
      return load<std::uint16_t>(bytes);
    case Storage::uint32:
      return load<std::uint32_t>(bytes);
    case Storage::uint64:
      return static_cast<double>(load<std::uint64_t>(bytes));
    case Storage::boolean:
    case Storage::uint8:
      break;
  }
  return load<std::uint8_t>(bytes);
}

}  // namespace

double element_at(const Value& value, std::size_t index) {
  return decode(value.storage, &value.bytes[index * element_bytes(value.storage)]);
}

std::string nudged_bytes(const Value& value, std::mt19937& random) {
  std::string bytes(value.bytes);
  const std::size_t size = element_bytes(value.storage);
  for (std::size_t offset = 0; offset < bytes.size(); offset += size) {
    const double original = decode(value.storage, &bytes[offset]);
    if (original == 0 || !std::isfinite(original)) continue;
    // Neighbouring floats have neighbouring bit patterns.
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], size);
    bits = random() % 2 == 0 ? bits + 1 : bits - 1;
    if (std::isfinite(decode(value.storage, reinterpret_cast<const char*>(&bits))))
      std::memcpy(&bytes[offset], &bits, size);
  }
  return bytes;
}

}  // namespace kernel_gate
