#include "runtime/timer/occupancy.hpp"

#include <gtest/gtest.h>

namespace kernel_gate::timer {
namespace {

TEST(Occupancy, IsLimitedByThreadsBlocksRegistersOrSharedMemory) {
  constexpr Multiprocessor h100{2048, 32, 65536, 233'472, 1024};
  EXPECT_EQ(occupancy_of(h100, 1024, 32, 0), 1);
  EXPECT_EQ(occupancy_of(h100, 768, 32, 0), 0.75);
  EXPECT_EQ(occupancy_of(h100, 32, 16, 0), 0.5);
  EXPECT_EQ(occupancy_of(h100, 128, 255, 0), 0.125);
  EXPECT_EQ(occupancy_of(h100, 128, 33, 0), 0.75);
  EXPECT_EQ(occupancy_of(h100, 128, 32, 116'000), 0.0625);
}

}  // namespace
}  // namespace kernel_gate::timer
