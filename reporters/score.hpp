#pragma once

#include "gate/result/score.hpp"

namespace kernel_gate {

/// For a terminal.
std::string render_score(const Score& score);

}  // namespace kernel_gate
