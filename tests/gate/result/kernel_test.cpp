#include "gate/result/kernel.hpp"

#include <gtest/gtest.h>

#include "reporters/kernel_text.hpp"

namespace kernel_gate {
namespace {

Kernel compiled(const std::string& name, const std::string& code) {
  return {.name = name,
          .code = code,
          .grid = {64, 1, 1},
          .block = {128, 1, 1},
          .registers = 128,
          .instructions = 100,
          .occupancy = 0.25};
}

std::string paired(const Sides<std::vector<Kernel>>& launches) {
  std::string text;
  for (const auto& [base, head] : compare_kernels(launches)) text += base.name + ">" + head.name + " ";
  return text;
}

TEST(Kernels, OnlyThoseThatDifferArePairedAndByTheirNames) {
  EXPECT_EQ(paired({{compiled("same_0", "a"), compiled("norm", "b"), compiled("triton_poi_mul_1", "c")},
                    {compiled("triton_poi_cast_mul_2", "d"), compiled("same_1", "a"), compiled("norm", "e"),
                     compiled("new", "f")}}),
            "norm>norm triton_poi_mul_1>triton_poi_cast_mul_2 ");
  EXPECT_EQ(paired({{compiled("gemm", "a")}, {compiled("other", "b")}}), "gemm>other ");
  EXPECT_EQ(paired({{compiled("k", "a")}, {compiled("k", "")}}), "") << "Unknown code is no change.";
}

TEST(Kernels, TheSentenceSaysWhatTheCompilerDid) {
  KernelChange change{compiled("k", "a"), compiled("k", "b")};
  EXPECT_EQ(describe_kernel_change(change), "The kernel `k` changed: its machine code differs.");
  EXPECT_FALSE(has_new_spills(change));
  change.head.registers = 255;
  change.head.spilled_bytes = 96;
  EXPECT_EQ(describe_kernel_change(change),
            "The kernel `k` changed: registers 128 to 255; 96 bytes now spill.");
  EXPECT_TRUE(has_new_spills(change));
  change = {compiled("k", "a"), compiled("slow", "b")};
  change.base.tensor_instructions = change.head.float64_instructions = 8;
  change.head.grid = {8, 8, 1};
  EXPECT_EQ(describe_kernel_change(change),
            "The kernel `slow` replaced `k`: it now computes in float64 (8 instructions); it no longer uses "
            "tensor cores; grid 64 to 8 x 8.");
}

}  // namespace
}  // namespace kernel_gate
