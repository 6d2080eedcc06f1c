#pragma once

#include "gate/result/optimization.hpp"

namespace kernel_gate::optimize {

/// The prompt's strategy section for a round, revised from what the rounds before it have shown.
std::string strategy_for(const Optimization& job, int round);

}  // namespace kernel_gate::optimize
