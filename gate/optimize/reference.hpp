#pragma once

#include "gate/optimize/order.hpp"
#include "gate/optimize/proposer.hpp"

// What a job's candidates are held against.
namespace kernel_gate::optimize {

Subject subject_of(const Order& order, Progress& progress);

/// Has a model write one for the order's description, and adds what that takes to `tokens`. Throws
/// UsageError.
Subject write_reference(const Order& order, Model& model, Observer& observer, std::int64_t& tokens,
                        const std::function<Allowance()>& allowance);

/// Empty if the file is the reference, or its blocks are yet to be filled.
std::optional<Report> verify_present_kernel(const Subject& subject, Progress& progress);

/// Verifies the reference against itself and then, if the file is not the reference, the file against it.
/// Gives the last report. Throws UnfitReference.
Report validate(const Order& order, Progress& progress);

}  // namespace kernel_gate::optimize
