#include "gate/check/elements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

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

[[gnu::always_inline]] inline double decode(Storage storage, const char* bytes) {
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

double held_to(double largest, double number) {
  return std::isinf(number) ? number : std::clamp(number, -largest, largest);
}

float to_float32(double number) {
  return static_cast<float>(held_to(std::numeric_limits<float>::max(), number));
}

std::uint16_t to_bfloat16(double number) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(held_to(0x1.FEp127, number)));
  return static_cast<std::uint16_t>(std::isnan(number) ? 0x7FC0U : (bits + 0x8000U) >> 16U);
}

std::uint16_t to_float16(double number) {
  const auto magnitude = static_cast<float>(std::abs(held_to(65504, number)));
  std::uint32_t bits = (std::bit_cast<std::uint32_t>(magnitude) - (112U << 23U) + 0x1000U) >> 13U;
  if (magnitude < 0x1p-14F) bits = static_cast<std::uint32_t>(std::lround(magnitude * 0x1p24F));
  if (!std::isfinite(magnitude)) bits = std::isnan(magnitude) ? 0x7E00U : 0x7C00U;
  return static_cast<std::uint16_t>(bits | (std::signbit(number) ? 0x8000U : 0));
}

/// With the storage fixed, the loop needs no branch on it.
template <Storage storage>
void decode_all(const char* bytes, std::size_t size, std::span<double> elements) {
  for (std::size_t index = 0; index < elements.size(); ++index)
    elements[index] = decode(storage, bytes + index * size);
}

template <auto encode>
void encode_all(std::span<const double> elements, char* bytes) {
  for (const double element : elements) {
    const auto encoded = encode(element);
    std::memcpy(bytes, &encoded, sizeof encoded);
    bytes += sizeof encoded;
  }
}

}  // namespace

std::span<double> read_elements(const Value& value, std::size_t start, std::span<double> room) {
  const std::span<double> elements = room.first(std::min(room.size(), value.count() - start));
  const std::size_t size = element_bytes(value.storage);
  const char* bytes = value.bytes.data() + start * size;
  if (value.storage == Storage::float32) {
    decode_all<Storage::float32>(bytes, sizeof(float), elements);
  } else if (value.storage == Storage::bfloat16) {
    decode_all<Storage::bfloat16>(bytes, sizeof(std::uint16_t), elements);
  } else {
    for (std::size_t index = 0; index < elements.size(); ++index)
      elements[index] = decode(value.storage, bytes + index * size);
  }
  return elements;
}

void append_elements(std::span<const double> elements, Storage storage, std::string& bytes) {
  const std::size_t size = element_bytes(storage);
  const std::size_t start = bytes.size();
  bytes.resize(start + elements.size() * size);
  char* end = &bytes[start];
  if (storage == Storage::float32) return encode_all<to_float32>(elements, end);
  if (storage == Storage::bfloat16) return encode_all<to_bfloat16>(elements, end);
  if (storage == Storage::float16) return encode_all<to_float16>(elements, end);
  for (const double element : elements) {
    const std::int64_t bits =
        storage == Storage::float64 ? std::bit_cast<std::int64_t>(element) : std::llround(element);
    std::memcpy(std::exchange(end, end + size), &bits, size);
  }
}

double element_at(const Value& value, std::size_t index) {
  return decode(value.storage, &value.bytes[index * element_bytes(value.storage)]);
}

std::string nudged_bytes(const Value& value, std::mt19937& random, std::uint64_t steps) {
  std::string bytes(value.bytes);
  const std::size_t size = element_bytes(value.storage);
  for (std::size_t offset = 0; offset < bytes.size(); offset += size) {
    const double original = decode(value.storage, &bytes[offset]);
    if (original == 0 || !std::isfinite(original)) continue;
    // Neighbouring floats have neighbouring bit patterns.
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], size);
    bits = random() % 2 == 0 ? bits + steps : bits - steps;
    if (std::isfinite(decode(value.storage, reinterpret_cast<const char*>(&bits))))
      std::memcpy(&bytes[offset], &bits, size);
  }
  return bytes;
}

}  // namespace kernel_gate
