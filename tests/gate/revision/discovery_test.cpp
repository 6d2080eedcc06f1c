#include <gtest/gtest.h>

#include "gate/revision/suite_discovery.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

TEST(SuiteDiscovery, AByteOrderMarkDoesNotHideTheFirstLine) {
  const Scratch scratch;
  write_file(scratch.path() / "bench.py",
             std::string(byte_order_mark) + "def clock(fn):\n    return time.perf_counter()\nclock(int)\n");
  const std::vector<FoundCommand> found = discover_suites(scratch.path(), {"bench.py"});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found.front().timers, std::vector<std::string>{"bench.py:clock"});
}

}  // namespace
}  // namespace kernel_gate
