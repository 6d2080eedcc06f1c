#pragma once

#include <string>

#include "gate/result/runtime_bench.hpp"

namespace kernel_gate {

/// For a terminal.
std::string render_runtime_bench(const RuntimeBench& bench);

}  // namespace kernel_gate
