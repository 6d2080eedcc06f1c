#include <algorithm>

#include "runtime/timer/timer.hpp"

namespace {

template <typename Word>
void swap_masks(const KgScramble& scramble, std::int64_t turn) {
  const auto mantissa = static_cast<Word>((Word{1} << scramble.mantissa_bits) - 1U);
  const auto exponent = static_cast<Word>(static_cast<Word>(~Word{0}) >> 1U & ~mantissa);
  const auto masks_of = [&](std::int64_t its_turn) {
    return static_cast<const Word*>(scramble.masks) + static_cast<std::size_t>(its_turn) % scramble.turns;
  };
  const Word* added = masks_of(turn);
  const Word* removed = masks_of(std::max<std::int64_t>(scramble.turn, 0));
  const Word removes = scramble.turn < 0 ? Word{0} : mantissa;
  for (std::size_t start = 0; start < scramble.count; start += scramble.period) {
    Word* __restrict row = static_cast<Word*>(scramble.elements) + start;
    const std::size_t length = std::min(scramble.period, scramble.count - start);
#pragma omp simd
    for (std::size_t index = 0; index < length; ++index) {
      const auto bits = static_cast<Word>(row[index] & exponent);
      const auto mask = static_cast<Word>((added[index] & mantissa) ^ (removed[index] & removes));
      row[index] ^= bits != 0 && bits != exponent ? mask : Word{0};  // Zeros and infinities stay.
    }
  }
}

}  // namespace

void kg_scramble(KgScramble* scramble, std::int64_t turn) {
  if (scramble->element_bits == 16) swap_masks<std::uint16_t>(*scramble, turn);
  if (scramble->element_bits == 32) swap_masks<std::uint32_t>(*scramble, turn);
  if (scramble->element_bits == 64) swap_masks<std::uint64_t>(*scramble, turn);
  scramble->turn = turn;
}

void* kg_invoke_scrambles(void* first, void* /*arguments*/, void* /*keywords*/) {
  for (auto* each = static_cast<KgScramble*>(first); each != nullptr; each = each->next)
    kg_scramble(each, each->turn + 1);
  return first;
}
