#pragma once

#include "gate/result/optimization.hpp"

namespace kernel_gate::optimize {

/// How far apart `verify` can read the same code. A gain must clear the band by this much.
inline constexpr double bias_between_sides = 0.02;

struct Assessment {
  Fate fate = Fate::rejected;
  std::string check;
  std::string reason;
  std::string log;
  std::optional<Speedup> speedup;
};

/// What a judged verification means for its candidate. It is kept if it is accepted, credibly faster in some
/// row, and slower in none.
Assessment assess(const Report& verification, const std::optional<Speedup>& to_beat);

/// The same for a screening, whose one pair gives no interval. At best the candidate is promising.
Assessment assess_screening(const Report& screening, const std::optional<Speedup>& to_beat);

}  // namespace kernel_gate::optimize
