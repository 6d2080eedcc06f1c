#pragma once

#include <string>
#include <vector>

#include "gate/result/sides.hpp"

namespace kernel_gate {

/// A GPU kernel as it was launched.
struct Kernel {
  std::string name;
  std::string
      code;  ///< A digest of its machine code. If that is not known, it is empty and the counts are 0.
  std::vector<int> grid;
  std::vector<int> block;
  int shared_bytes = 0;   ///< For each block.
  int registers = 0;      ///< For each thread.
  int spilled_bytes = 0;  ///< The same. It is all local memory, so it includes arrays on the stack.
  int instructions = 0;
  int float64_instructions = 0;
  int tensor_instructions = 0;
  double occupancy = 0;  ///< The most that its resources allow.

  bool operator==(const Kernel&) const = default;
};

/// A kernel of head's, and the one whose place it took.
using KernelChange = Sides<Kernel>;

/// A template's name without its arguments, and a generated kernel's without its number, which an edit before
/// it changes.
std::string stem_of_kernel(const std::string& name);

/// Pairs the launches that only one side has, by the likeness of their names. New spills come first.
std::vector<KernelChange> compare_kernels(Sides<std::vector<Kernel>> launches);

/// Whether a kernel spills more than it did. Another instance of a library's template is another kernel.
bool has_new_spills(const KernelChange& change);

}  // namespace kernel_gate
