#pragma once

#include "gate/pipeline/request.hpp"
#include "gate/result/runtime_bench.hpp"

namespace kernel_gate {

/// Judges each runtime against the request's baseline, both on the working tree.
RuntimeBench bench_runtimes(Request request, std::optional<double> price_an_hour, Progress& progress);

/// From a report whose base side ran under `baseline`.
RuntimeBench summarise_runtimes(const Report& report, const std::string& baseline,
                                std::optional<double> price_an_hour);

}  // namespace kernel_gate
