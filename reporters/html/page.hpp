#pragma once

#include "gate/result/optimization.hpp"
#include "gate/result/profile.hpp"

// Whole pages, which load nothing and run nothing.
namespace kernel_gate {

std::string render_html(const Report& report);
std::string render_html(const ProfileRun& run, std::size_t most_ops);
std::string render_html(const Optimization& job);

}  // namespace kernel_gate
